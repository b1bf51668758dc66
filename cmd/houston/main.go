// Houston puts AI agents behind an API. This one binary is every server, and their client.
package main

import "github.com/houston/houston/internal/cli"

func main() { cli.Main() }
