package deployment

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Directory returns a deployer that keeps each resource's properties in a YAML
// file, DEPLOYMENT/TYPE/NAME.yaml, under a directory that must exist. In those
// three parts, bytes other than ASCII letters, digits, '-', '_' and inner dots
// are escaped as in a URL. It is a [Validator], and refuses a resource whose
// name is a path. It is also a [DriftDetector], for which a file has drifted if
// it is missing or its text has changed.
//
// A file is replaced atomically, and only if it would change. Nothing outside
// the directory is touched, even through a symbolic link. Each file begins with
// a comment that names its resource, and a file without that comment is never
// replaced or removed.
func Directory(path string) Deployer { return directory(path) }

type directory string

// file is the place of one resource, relative to the directory.
type file struct {
	folder, path, temporary string
	mark                    string // its first line
}

func locate(deployment string, r Resource) (file, error) {
	if strings.ContainsAny(r.Name, `/\`) || r.Name == "." || r.Name == ".." {
		return file{}, errors.New("the name is a path, and could leave its folder")
	}
	parts := [...]string{escape(deployment), escape(r.Type), escape(r.Name)}
	for _, part := range parts {
		// File systems take 255 bytes, and the temporary file's name is longer.
		if part == "" || len(part) > 240 {
			return file{}, fmt.Errorf("%.40q has %d bytes as part of a path, and must have from 1 to 240", part, len(part))
		}
	}
	folder := filepath.Join(parts[0], parts[1])
	return file{
		folder:    folder,
		path:      filepath.Join(folder, parts[2]+".yaml"),
		temporary: filepath.Join(folder, "."+parts[2]+".tmp"),
		mark:      fmt.Sprintf("# Written by drydock: deployment %+q, type %+q, name %+q.", deployment, r.Type, r.Name),
	}, nil
}

func escape(part string) string {
	var out []byte
	for i, c := range []byte(part) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' ||
			c == '.' && i > 0 && i < len(part)-1 {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return string(out)
}

// fileOf returns a resource's file, and the content that it should have.
func fileOf(deployment string, r Resource) (file, []byte, error) {
	f, err := locate(deployment, r)
	if err != nil {
		return file{}, nil, kindError{ErrInvalid, err}
	}
	body, err := writeYAML(r.Properties)
	if err != nil {
		return file{}, nil, kindError{ErrInvalid, err}
	}
	return f, append([]byte(f.mark+"\n"), body...), nil
}

// normalText undoes what Git or an editor on Windows may have done to a file: a
// byte order mark, and other line endings.
func normalText(content []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n")
}

// owns reports whether the content is of this resource.
func (f file) owns(content []byte) bool {
	line, _, _ := strings.Cut(normalText(content), "\n")
	return line == f.mark
}

func (d directory) Validate(_ context.Context, deployment string, resources []Resource) error {
	taken := make(map[string]Resource, len(resources))
	for _, r := range resources {
		f, err := locate(deployment, r)
		if err != nil {
			return errorf(ErrInvalid, "%s %q: %w", r.Type, r.Name, err)
		}
		// The directory may well be checked out on macOS or Windows.
		folded := strings.ToLower(f.path)
		if other, ok := taken[folded]; ok {
			return errorf(ErrInvalid, "%s %q: its file differs only in letter case from that of %s %q", r.Type, r.Name, other.Type, other.Name)
		}
		taken[folded] = r
	}
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return err
	}
	return root.Close()
}

func (d directory) Apply(ctx context.Context, deployment string, r Resource) (Report, error) {
	f, content, err := fileOf(deployment, r)
	if err != nil {
		return Report{}, err
	}
	root, err := d.open(ctx)
	if err != nil {
		return Report{}, err
	}
	defer root.Close()

	verb := "updated "
	switch old, err := root.ReadFile(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		verb = "created "
	case err != nil:
		return Report{}, err
	case bytes.Equal(old, content):
		return f.report("unchanged "), nil
	case !f.owns(old):
		return Report{}, fmt.Errorf("%s exists and was not written for this resource", f.path)
	}
	if err := f.write(root, content); err != nil {
		return Report{}, err
	}
	return f.report(verb), nil
}

func (d directory) Drift(ctx context.Context, deployment string, r Resource) (string, error) {
	f, content, err := fileOf(deployment, r)
	if err != nil {
		return "", err
	}
	root, err := d.open(ctx)
	if err != nil {
		return "", err
	}
	defer root.Close()

	switch found, err := root.ReadFile(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		return filepath.ToSlash(f.path) + " is missing", nil
	case err != nil:
		return "", err
	case normalText(found) != string(content):
		return filepath.ToSlash(f.path) + " was changed", nil
	}
	return "", nil
}

func (d directory) Delete(ctx context.Context, deployment string, r Resource) (Report, error) {
	f, err := locate(deployment, r)
	if err != nil {
		return Report{}, errorf(ErrNotFound, "it was never written: %w", err)
	}
	root, err := d.open(ctx)
	if err != nil {
		return Report{}, err
	}
	defer root.Close()

	verb := "removed "
	switch old, err := root.ReadFile(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		verb = "found no "
	case err != nil:
		return Report{}, err
	case !f.owns(old):
		verb = "left somebody else's "
	default:
		if err := remove(root, f.path); err != nil {
			return Report{}, err
		}
	}
	if err := remove(root, f.temporary); err != nil {
		return Report{}, err
	}
	if err := syncFolders(root, f.folder); err != nil {
		return Report{}, err
	}
	for folder := f.folder; folder != "."; folder = filepath.Dir(folder) {
		if info, err := root.Lstat(folder); err == nil && info.IsDir() {
			_ = root.Remove(folder) // It stays if it is not empty.
		}
	}
	return f.report(verb), nil
}

func (d directory) open(ctx context.Context) (*os.Root, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return os.OpenRoot(string(d))
}

func (f file) report(verb string) Report { return Report{Message: verb + filepath.ToSlash(f.path)} }

// write uses a fixed temporary name, so that the next call for the resource
// clears away what a crash left.
func (f file) write(root *os.Root, content []byte) error {
	if err := root.MkdirAll(f.folder, 0o777); err != nil {
		return err
	}
	if err := remove(root, f.temporary); err != nil {
		return err
	}
	out, err := root.OpenFile(f.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	folders := []string{f.folder, filepath.Dir(f.folder), "."}
	if info, statErr := root.Stat(f.path); statErr == nil {
		folders, err = folders[:1], out.Chmod(info.Mode().Perm())
	}
	if err == nil {
		_, err = out.Write(content)
	}
	if err = errors.Join(err, out.Sync(), out.Close()); err == nil {
		err = root.Rename(f.temporary, f.path)
	}
	if err != nil {
		return errors.Join(err, remove(root, f.temporary))
	}
	return syncFolders(root, folders...)
}

// syncFolders makes their entries durable, where the system can.
func syncFolders(root *os.Root, names ...string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	for _, name := range names {
		folder, err := root.Open(name)
		if err == nil {
			err = errors.Join(folder.Sync(), folder.Close())
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return nil
}

func remove(root *os.Root, path string) error {
	if err := root.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
