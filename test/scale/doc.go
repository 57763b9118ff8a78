// Package scale times every verb, page and route of the real programs, at a
// small and at a large site. The steps are the scripts in testdata. It needs the tag "long".
package scale
