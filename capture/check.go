package capture

import (
	"context"

	"veind/internal/probe"
)

// Check tries the camera, and whether the ring brightens its picture. It
// borrows a live camera for about a second, and needs no running [Station.Run].
func (s *Station) Check(context.Context) probe.Check {
	return checkFolder(s.options.Path)
}

func checkFolder(dir string) probe.Check {
	c := probe.Check{
		Camera: probe.Finding{State: probe.OK, Detail: "watching the folder " + dir},
		Ring:   probe.Finding{State: probe.Skipped, Detail: "the folder camera has no ring"},
	}
	w, err := newWatch(dir)
	if err != nil {
		c.Camera = probe.Finding{
			State: probe.Failed, Detail: dir + ": " + err.Error(),
			Cure: "create the folder and let the daemon's user read it, or correct camera.path",
		}
		return c
	}
	w.close()
	return c
}
