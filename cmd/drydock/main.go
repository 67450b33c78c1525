// Command drydock rolls an operation out over a fleet of runtimes, each inside
// its own maintenance window. It is a thin layer over the library: whatever it
// can do, a Go program can. Run "drydock help" for its commands.
package main

import (
	"context"
	"os"
	_ "time/tzdata" // Containers often have no zone files.
)

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
