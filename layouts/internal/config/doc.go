// Package config reads a YAML file into a struct with yaml.v3, within limits on its
// size. An unknown or repeated key is an error, and so is a fraction in an integer field
// outside a [Map]. [Format] writes such a file.
//
// The text is UTF-8, or UTF-16 with a byte order mark, and is never altered. A string
// field takes a scalar as it was typed, so 007 and 1.10 keep their digits.
package config
