package console

import (
	"net/http"
	"slices"
	"testing"

	"veind/internal/access"
	"veind/internal/fleet/operators"
	"veind/internal/testkit/fleettest"
)

func TestALockdownNamesTheDoorsThatLackIt(t *testing.T) {
	s := newSite(t, "back", "front", "yard")
	c, back := s.operator(operators.Manager), s.doors[0]
	c.post("/doors/unlock").is(http.StatusNotFound) // no door must not mean every door
	c.post("/door/lockdown", "confirmed", "yes").is(http.StatusNotFound)
	c.post("/door/unlock?name=front", "door", "front", "hold", "25h").is(http.StatusUnprocessableEntity).beside("unlock-hold")
	for _, door := range s.doors {
		if actions := door.Actions(); len(actions) > 0 {
			t.Errorf("a door was told to %v", actions)
		}
	}

	c.post("/door/groups?name=back", "groups", "in\x1bdoors").is(http.StatusUnprocessableEntity, "control character")
	c.post("/door/groups?name=back", "groups", "indoors, north").is(http.StatusOK)
	c.post("/door/groups?name=front", "groups", "indoors").is(http.StatusOK)
	back.Stop()
	c.await("/doors?show=offline", "Check its power and network")
	c.post("/doors/lockdown?group=indoors", "confirmed", "yes").is(http.StatusOK, "Lockdown is ordered at 2 doors", "<b>back</b>: offline")
	c.await("/doors", "Confirmed by 1 of 2 doors")
	back.Start()
	c.await("/doors", "Confirmed by 2 of 2 doors")
	if c.post("/doors/end-lockdown", "confirmed", "yes").is(http.StatusOK).has("Lockdown is ordered") {
		t.Error("the lockdown has not ended")
	}
}

func TestSchedulesHolidaysAndOpenHours(t *testing.T) {
	s := newSite(t, "front")
	c := s.operator(operators.Manager)
	c.post("/schedule/save", "name", "night", "periods", "Fri 22:00-26:00").is(http.StatusUnprocessableEntity).beside("save-periods")
	c.post("/schedule/save", "name", "night", "periods", "Sun 22:00-06:00").is(http.StatusOK, "Mon: 00:00–06:00", "Sun: 22:00–24:00", "Tue: at no time")
	c.post("/schedule/save?name=night", "name", "night", "revision", "older", "periods", "always").is(http.StatusConflict, "Saved now: Sun 22:00-06:00")
	c.post("/door/hold-open?name=front", "schedule", "nihgt").is(http.StatusUnprocessableEntity).beside("hold-open-schedule")
	c.post("/door/hold-open?name=front", "schedule", "night").is(http.StatusOK)
	c.post("/schedule/remove?name=night", "confirmed", "yes").is(http.StatusUnprocessableEntity, "still used")
	c.post("/schedules/timezone", "timezone", "Europe/Nowhere").is(http.StatusUnprocessableEntity).beside("timezone-timezone")
	c.post("/schedules/add-holiday", "day", "2099-12-25").is(http.StatusOK, "25 Dec 2099")
	c.post("/schedules/add-holiday", "day", "2099-12-26").is(http.StatusOK)
	c.post("/schedules/remove-holiday", "day", "2099-12-25").is(http.StatusOK)

	got, err := s.Manager.Definitions(t.Context())
	if err != nil || got.HoldOpen["front"] != "night" || !slices.Equal(got.Holidays, []access.Date{"2099-12-26"}) {
		t.Errorf("saved %+v (%v)", got, err)
	}
}

func TestSettingsRefuseAnEditThatIsOutOfDate(t *testing.T) {
	c := newSite(t, "front").operator(operators.Manager)
	for _, f := range []struct{ page, form, field, theirs, ours string }{
		{"/door?name=front", "groups", "groups", "north", "south"},
		{"/door?name=front", "hold-open", "schedule", "Mon", "Tue"},
		{"/schedules", "timezone", "timezone", "Europe/Paris", "Europe/Rome"},
	} {
		revision := `(?s)action="/[a-z]+/` + f.form + `.*?name="revision" value="(\w+)"`
		opened := c.get(f.page)
		save := func(from reply, value string) reply {
			return c.post(opened.sendTo(f.form), f.field, value, "revision", from.find(revision))
		}
		save(opened, f.theirs).is(http.StatusOK)
		refused := save(opened, f.ours).is(http.StatusConflict, "Saved now: "+f.theirs)
		save(refused, f.ours).is(http.StatusOK, f.ours)
	}
}

func TestAnEnrolmentCanBeCalledOff(t *testing.T) {
	s := newSite(t, "front")
	s.addPerson(fleettest.Absent, "Abe")
	c := s.operator(operators.Reception)
	page := c.post("/person/enrol?id="+fleettest.Absent, "door", "front", "hand", "left", "consent", "yes").is(http.StatusOK, "Call off")
	s.operator(operators.Manager).get(page.at).is(http.StatusNotFound)
	c.post(page.sendTo("cancel")).is(http.StatusOK)
	c.await(page.at, "The enrolment was called off")
	if hands := s.person(fleettest.Absent).Hands; len(hands) > 0 {
		t.Errorf("enrolled %v", hands)
	}
}
