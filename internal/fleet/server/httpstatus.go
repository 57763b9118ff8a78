package server

import (
	"errors"
	"net/http"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/link"
	"veind/internal/fleet/operators"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/roster"
)

var statuses = []struct {
	cause  error
	status int
}{
	{operators.ErrBadLogin, http.StatusUnauthorized},
	{operators.ErrNoLogin, http.StatusUnauthorized},
	{operators.ErrForbidden, http.StatusForbidden},
	{operators.ErrBadLink, http.StatusNotFound},
	{database.ErrNotFound, http.StatusNotFound},
	{folder.ErrUnknownDoor, http.StatusNotFound},
	{folder.ErrUnknownGroup, http.StatusNotFound},
	{database.ErrStale, http.StatusConflict},
	{operators.ErrLastOwner, http.StatusConflict},
	{folder.ErrListFull, http.StatusConflict},
	{ErrRolloutRunning, http.StatusConflict},
	{releases.ErrNoPeople, http.StatusConflict},
	{link.ErrNoBroker, http.StatusServiceUnavailable},
}

// HTTPStatus returns the status with which the console and the API answer an
// error of the site. It is 500 for one that they do not expect.
func HTTPStatus(err error) int {
	switch {
	case is[*http.MaxBytesError](err):
		return http.StatusRequestEntityTooLarge
	case is[*operators.TooManyAttemptsError](err):
		return http.StatusTooManyRequests
	case is[*access.FieldError](err):
		return http.StatusUnprocessableEntity
	case is[*roster.MassRemovalError](err), is[*releases.WideningError](err):
		return http.StatusConflict
	}
	for _, s := range statuses {
		if errors.Is(err, s.cause) {
			return s.status
		}
	}
	return http.StatusInternalServerError
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
