package access

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Schedule is the name of one of the rules' schedules, or weekly periods such
// as "Mon-Fri 08:00-18:00; Sat 09:00-13:00". As a limit on a person or a
// group, an empty Schedule is no limit, and so is "always".
type Schedule string

const (
	examplePeriod = "Mon-Fri 08:00-18:00"
	minutesPerDay = 24 * 60
	daysPerWeek   = 7
)

// days is a set of days: a bit for each time.Weekday, and one for holidays,
// which count as no day of the week.
type days uint8

const (
	holidays days = 1 << daysPerWeek
	weekends days = 1<<time.Saturday | 1<<time.Sunday
	everyDay days = 1<<(daysPerWeek+1) - 1
	weekdays      = everyDay &^ weekends &^ holidays
)

// period runs from one minute of the day up to another. If it ends before it
// starts, it ends on the following day.
type period struct {
	days     days
	from, to int
}

// moment is a local time, with the parts that schedules compare.
type moment struct {
	time             time.Time
	today, yesterday days
	minute           int
}

func momentOf(t time.Time, holidayDates []Date) moment {
	kind := func(day time.Time) days {
		if len(holidayDates) > 0 && slices.Contains(holidayDates, dateOf(day)) {
			return holidays
		}
		return 1 << day.Weekday()
	}
	// Days are counted in UTC, where none is cut short by summer time.
	today := time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
	return moment{t, kind(today), kind(today.AddDate(0, 0, -1)), t.Hour()*60 + t.Minute()}
}

func (m moment) within(p period) bool {
	begun := p.days&m.today != 0 && m.minute >= p.from
	if p.from < p.to {
		return begun && m.minute < p.to
	}
	return begun || p.days&m.yesterday != 0 && m.minute < p.to
}

func (s Schedule) unlimited() bool {
	return s == "" || strings.EqualFold(string(s), "always")
}

func (s Schedule) parse() ([]period, error) {
	var periods []period
	for text := range strings.FieldsFuncSeq(string(s), func(r rune) bool { return r == ';' || r == '\n' }) {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		parsed, err := parsePeriods(text)
		if err != nil {
			return nil, fmt.Errorf("in %q, %w; write periods as in %q, with ; between them", text, err, examplePeriod)
		}
		periods = append(periods, parsed...)
	}
	if len(periods) == 0 {
		return nil, fmt.Errorf("no period is given; write one as in %q", examplePeriod)
	}
	return periods, nil
}

var dashes = strings.NewReplacer("–", "-", " to ", "-")

// parsePeriods reads days followed by hours, each a list with commas. Without
// days it means every day, and without hours the whole day.
func parsePeriods(text string) ([]period, error) {
	text = dashes.Replace(strings.ToLower(text))
	dayList, hourList := text, "00:00-24:00"
	if i := strings.IndexFunc(text, unicode.IsDigit); i >= 0 {
		dayList, hourList = text[:i], text[i:]
	}
	set, err := parseDays(strings.TrimSpace(dayList))
	if err != nil {
		return nil, err
	}
	var periods []period
	for hours := range strings.SplitSeq(hourList, ",") {
		start, end, _ := strings.Cut(hours, "-")
		from, fromOK := parseMinute(start)
		to, toOK := parseMinute(end)
		if !fromOK || !toOK || from == minutesPerDay {
			return nil, fmt.Errorf("%q is not a range of hours", strings.TrimSpace(hours))
		}
		if from == to {
			return nil, fmt.Errorf("%q could be no time or the whole day, which is 00:00-24:00", strings.TrimSpace(hours))
		}
		if mixesClocks(start, end) || mixesClocks(end, start) {
			return nil, fmt.Errorf("%q has am or pm at one end only: give it at both", strings.TrimSpace(hours))
		}
		if to < from && !clearlyMorning(end) {
			return nil, fmt.Errorf("%q could end in the afternoon or the next morning: give the end as in 17:00 or 05:00", strings.TrimSpace(hours))
		}
		periods = append(periods, period{set, from, to})
	}
	return periods, nil
}

// mixesClocks reports whether one time has am or pm and the other lacks it, as in "9pm-10:30".
func mixesClocks(one, other string) bool {
	one, other = strings.TrimSpace(one), strings.TrimSpace(other)
	minute, _ := parseMinute(other)
	return strings.HasSuffix(one, "m") && !strings.HasSuffix(other, "m") && other[0] != '0' && minute < 13*60
}

// clearlyMorning accepts the end of "22:00-06:00", but not that of "9:00-5:00".
func clearlyMorning(end string) bool {
	end = strings.TrimSpace(end)
	return strings.HasSuffix(end, "m") || len(end) == len("06:00")
}

func parseMinute(text string) (minute int, ok bool) {
	text = strings.ReplaceAll(text, ".", ":")
	sinceMidnight, ok := parseTimeOfDay(text)
	return int(sinceMidnight / time.Minute), ok && strings.Count(text, ":") < 2
}

func parseDays(list string) (days, error) {
	var set days
	for item := range strings.SplitSeq(list, ",") {
		switch item = strings.TrimSpace(item); {
		case list == "", item == "daily", item == "always":
			set |= everyDay
		case item == "weekdays":
			set |= weekdays
		case item == "weekends":
			set |= weekends
		case item == "holidays":
			set |= holidays
		default:
			span, ok := parseDaySpan(item)
			if !ok {
				return 0, fmt.Errorf("%q is not a day, a range of days, daily, weekdays, weekends or holidays", item)
			}
			set |= span
		}
	}
	return set, nil
}

func parseDaySpan(text string) (days, bool) {
	firstName, lastName, isRange := strings.Cut(text, "-")
	if !isRange {
		lastName = firstName
	}
	day, firstOK := parseWeekday(firstName)
	last, lastOK := parseWeekday(lastName)
	set := days(1) << last
	for ; day != last; day = (day + 1) % daysPerWeek {
		set |= 1 << day
	}
	return set, firstOK && lastOK
}

// parseWeekday takes an English name cut to two letters or more.
func parseWeekday(name string) (time.Weekday, bool) {
	name = strings.TrimSpace(name)
	for day := range time.Weekday(daysPerWeek) {
		if len(name) >= len("mo") && strings.HasPrefix(strings.ToLower(day.String()), name) {
			return day, true
		}
	}
	return 0, false
}
