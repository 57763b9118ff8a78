package wire

import (
	"errors"
	"fmt"
	"syscall"
)

// RefusalReason is why a release or a signed message was not used.
type RefusalReason string

// The reasons for a refusal.
const (
	Unsigned        RefusalReason = "no_signature"
	WrongKey        RefusalReason = "wrong_key"
	Altered         RefusalReason = "altered"
	WrongSite       RefusalReason = "wrong_site"
	WrongDoor       RefusalReason = "wrong_door"
	OlderVersion    RefusalReason = "older_version"
	OtherHistory    RefusalReason = "other_history"
	NewerFormat     RefusalReason = "newer_format"
	Malformed       RefusalReason = "malformed"
	TooLarge        RefusalReason = "too_large"
	UnpacksTooLarge RefusalReason = "unpacks_too_large"
	Incompatible    RefusalReason = "incompatible_settings"
	SelfTestFailed  RefusalReason = "self_test_failed"
	WillNotLoad     RefusalReason = "will_not_load"
	DownloadFailed  RefusalReason = "download_failed"
	CutOff          RefusalReason = "cut_off"
	Endless         RefusalReason = "endless"
	Stalled         RefusalReason = "stalled"
	ChangeFailed    RefusalReason = "change_failed"
	DiskFull        RefusalReason = "disk_full"
	DiskFailed      RefusalReason = "disk_failed"
	StaleCommand    RefusalReason = "stale_command"
)

// Refusal is an error with a reason that programs can tell apart.
type Refusal struct {
	Reason RefusalReason `json:"reason"`
	Detail string        `json:"detail"`

	cause error
}

// Refuse returns a *Refusal whose detail is formatted as by fmt.Errorf.
func Refuse(reason RefusalReason, format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	return &Refusal{reason, cause.Error(), cause}
}

func (r *Refusal) Error() string { return fmt.Sprintf("%s (%s)", r.Detail, r.Reason) }

func (r *Refusal) Unwrap() error { return r.cause }

// AsRefusal returns the refusal in err's chain. An error without one is taken
// to come from the disk, for every other step names its own reason.
func AsRefusal(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	if errors.Is(err, syscall.ENOSPC) {
		return &Refusal{DiskFull, err.Error(), err}
	}
	return &Refusal{DiskFailed, err.Error(), err}
}

// Event returns the refusal as an event of the given type.
func (r *Refusal) Event(of EventType) Event {
	return Event{Type: of, Reason: string(r.Reason), Detail: r.Detail}
}
