package access

import (
	"fmt"
	"testing"
	"time"
)

// manyPeople is a rules file in which everyone has a name, a group with hours, an end and a card.
func manyPeople(people int) []byte {
	text := []byte("timezone = \"Europe/London\"\n[schedules]\noffice = \"Mon-Fri 08:00-18:00\"\n[groups.staff]\nschedule = \"office\"\n")
	for i := range people {
		text = fmt.Appendf(text, "[people.p%d]\nname = \"Sample Person\"\ngroups = [\"staff\"]\nvalid_until = 2099-12-31\ncards = [%d]\n", i, i+1)
	}
	return text
}

func BenchmarkParse(b *testing.B) {
	for _, people := range []int{10_000, 113_000} {
		text := manyPeople(people)
		b.Run(fmt.Sprint(people), func(b *testing.B) {
			for b.Loop() {
				if _, err := Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkDecide(b *testing.B) {
	rules, _ := Parse(manyPeople(10))
	policy, err := NewPolicy(rules, "front")
	if err != nil {
		b.Fatal(err)
	}
	mondayNoon := time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
	for b.Loop() {
		if !policy.Decide(Request{Person: "p1", Time: mondayNoon, ClockTrusted: true}, State{}).Allowed {
			b.Fatal("refused")
		}
	}
}
