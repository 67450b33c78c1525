package main

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"

	"golang.org/x/exp/apidiff"
)

// describe lists every exported name, a line each, so that a diff shows what a change adds.
func describe(module *apidiff.Module) string {
	var text strings.Builder
	for _, p := range module.Packages {
		qualify := func(other *types.Package) string {
			if other == p {
				return ""
			}
			return other.Name()
		}
		var names int
		var lines []string
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				names, lines = names+1, append(lines, describeObject(object, qualify)...)
			}
		}
		fmt.Fprintf(&text, "package %s: %d names, %d fields and methods\n\n%s\n\n",
			strings.TrimPrefix(p.Path(), module.Path+"/"), names, len(lines)-names, strings.Join(lines, "\n"))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func describeObject(object types.Object, qualify types.Qualifier) []string {
	line := types.ObjectString(object, qualify)
	if c, ok := object.(*types.Const); ok {
		line += " = " + c.Val().ExactString()
	}
	named, ok := object.Type().(*types.Named)
	if _, isType := object.(*types.TypeName); !isType || !ok {
		return []string{line}
	}
	lines := []string{line}
	switch underlying := named.Underlying().(type) {
	case *types.Struct:
		lines[0] = "type " + types.TypeString(named, qualify) + " struct"
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				line := "\t" + types.ObjectString(field, qualify)
				if name, ok := reflect.StructTag(underlying.Tag(i)).Lookup("json"); ok {
					line += fmt.Sprintf(" json:%q", name)
				}
				lines = append(lines, line)
			}
		}
	case *types.Interface:
		lines[0] = "type " + types.TypeString(named, qualify) + " interface"
		for method := range underlying.Methods() {
			lines = append(lines, "\t"+types.ObjectString(method, qualify))
		}
	}
	for method := range named.Methods() {
		if method.Exported() {
			lines = append(lines, "\t"+types.ObjectString(method, qualify))
		}
	}
	return lines
}
