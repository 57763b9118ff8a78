// Package soak holds the long run of a real daemon and its fleet's server, on
// loopback, among faults. It is a test behind the build tag long.
package soak
