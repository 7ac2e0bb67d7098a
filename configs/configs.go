// Package configs owns the built-in studies and environments. It finds a study or an
// environment by its name or its path.
package configs

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rewardlab/rewardlab/internal/base/document"
)

//go:embed envs/*.yaml studies/*.yaml
var builtins embed.FS

// Kind tells studies from environments.
type Kind string

// The kinds of file.
const (
	Study Kind = "study"
	Env   Kind = "environment"
)

var folders = map[Kind]string{Study: "studies", Env: "envs"}

// File is the text of a study or an environment.
type File struct {
	Path string // for messages; a built-in's is its file name
	Data []byte
}

// Names lists the built-ins of a kind, sorted.
func Names(kind Kind) []string {
	entries, _ := builtins.ReadDir(folders[kind]) // An unknown kind has none.
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".yaml"))
	}
	return names
}

// AllNames lists the built-in studies, and then the built-in environments.
func AllNames() []string { return slices.Concat(Names(Study), Names(Env)) }

// Find returns the built-in of that name or, failing that, the file at that
// path. A relative path starts from dir, and "-" is standard input.
func Find(kind Kind, name, dir string) (File, error) {
	if name == "-" {
		data, err := readStandardInput()
		return File{Path: "<" + string(kind) + ">", Data: data}, err
	}
	data, err := builtins.ReadFile(folders[kind] + "/" + name + ".yaml")
	if err == nil {
		return File{Path: path.Base(name) + ".yaml", Data: data}, nil
	}
	location := name
	if !filepath.IsAbs(name) {
		location = filepath.Join(dir, name)
	}
	data, err = readLimited(location)
	switch {
	case errors.Is(err, fs.ErrNotExist) && filepath.Ext(name) == "":
		return File{}, fmt.Errorf("no file %s, and %s",
			location, document.Unknown("built-in "+string(kind), name, Names(kind)))
	case err != nil:
		return File{}, fmt.Errorf("cannot read the %s: %w", kind, err)
	}
	return File{Path: location, Data: data}, nil
}

// readLimited reads just enough of an oversized file for the parser to refuse it.
func readLimited(location string) ([]byte, error) {
	file, err := os.Open(location)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, document.MaxBytes+1))
	return data, errors.Join(err, file.Close())
}

// readStandardInput reads it once, since a command may first look at what kind of file it is.
var readStandardInput = sync.OnceValues(func() ([]byte, error) {
	return io.ReadAll(io.LimitReader(os.Stdin, document.MaxBytes+1))
})
