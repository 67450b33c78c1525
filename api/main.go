// Api guards the library's exported API. It fails if apidiff finds a change
// that could break a program, or if the description in this folder is stale.
//
//	go run -C api .         check
//	go run -C api . -write  record compatible additions, which then are permanent
//
// api.txt is the description for people, and api.types the same for apidiff.
// The folder kubernetes has both for the module storage/kubernetes.
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"go/token"
	"go/types"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	write := flag.Bool("write", false, "record the present API, if it is compatible")
	flag.Parse()
	if err := guard("..", ".", *write); err != nil {
		log.Fatal(err)
	}
	if err := guard("../storage/kubernetes", "kubernetes", *write); err != nil {
		log.Fatal("storage/kubernetes: ", err)
	}
}

// guard holds the module in one folder against the description in another.
func guard(moduleDir, dir string, write bool) error {
	current, err := load(moduleDir)
	if err != nil {
		return err
	}
	textFile, typesFile := filepath.Join(dir, "api.txt"), filepath.Join(dir, "api.types")
	recorded, err := os.ReadFile(typesFile)
	if err == nil {
		err = compare(recorded, current)
	}
	if err != nil && (!write || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	text := describe(current)
	if !write {
		if recorded, err := os.ReadFile(textFile); err != nil || string(recorded) != text {
			return errors.New("the API has changed compatibly; if that is meant to be permanent, run: go run -C api . -write")
		}
		return nil
	}
	data, err := export(current)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(typesFile, data, 0o644), os.WriteFile(textFile, []byte(text), 0o644))
}

// export returns a zip archive of each package's export data.
func export(module *apidiff.Module) ([]byte, error) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, p := range module.Packages {
		file, err := archive.Create(p.Path())
		if err == nil {
			// With an empty file set, no path of the writer's machine is recorded.
			err = gcexportdata.Write(file, token.NewFileSet(), p)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return data.Bytes(), err
}

func restore(data []byte) (released []*types.Package, err error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	imports := map[string]*types.Package{}
	for _, entry := range archive.File {
		file, err := entry.Open()
		if err != nil {
			return nil, err
		}
		p, err := gcexportdata.Read(file, token.NewFileSet(), imports, entry.Name)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		released = append(released, p)
	}
	return released, nil
}

// load returns the packages that users can import.
func load(dir string) (*apidiff.Module, error) {
	config := &packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}
	loaded, err := packages.Load(config, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the module does not compile")
	}
	var module apidiff.Module
	for _, p := range loaded {
		if module.Path = p.Module.Path; p.Name != "main" && !strings.Contains(p.PkgPath+"/", "/internal/") &&
			slices.ContainsFunc(p.Types.Scope().Names(), token.IsExported) {
			module.Packages = append(module.Packages, p.Types)
		}
	}
	slices.SortFunc(module.Packages, func(a, b *types.Package) int { return strings.Compare(a.Path(), b.Path()) })
	return &module, nil
}

func compare(recorded []byte, current *apidiff.Module) error {
	released, err := restore(recorded)
	if err != nil {
		return fmt.Errorf("api.types: %w", err)
	}
	var broken []error
	for _, change := range apidiff.ModuleChanges(&apidiff.Module{Path: current.Path, Packages: released}, current).Changes {
		if !change.Compatible {
			broken = append(broken, fmt.Errorf("incompatible: %s", change.Message))
		}
	}
	return errors.Join(broken...)
}
