package member

import "veind/internal/control"

// InstallRelease has a door install the release that is uploaded with the call.
const InstallRelease control.Verb[control.None, Installed] = "model/install"

// Installed is the answer to InstallRelease.
type Installed struct {
	Version uint64 `json:"version"`
}
