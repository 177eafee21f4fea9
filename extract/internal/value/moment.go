package value

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/scproxy/scproxy/extract/internal/lexicon"
	"github.com/scproxy/scproxy/extract/internal/scan"
)

const maxMoment = 48

// weekdayOf reads a day's name, or its first three or more letters.
func weekdayOf(word string) string {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if len(word) >= 3 && scan.HasPrefix(d.String(), word) {
			return d.String()
		}
	}
	return ""
}

// small reads a number of the given lengths, or returns -1.
func small(s string, shortest, longest int) int {
	if len(s) < shortest || len(s) > longest || !scan.All(s, scan.Digit) {
		return -1
	}
	n, _ := strconv.Atoi(s)
	return n
}

var cjkDateMarks = strings.NewReplacer("年", "-", "月", "-", "년 ", "-", "월 ", "-")

// date reads a date. A weekday before it becomes the detail.
func (l wordReader) date(s string) (Value, bool) {
	if len(s) > maxMoment || !strings.ContainsAny(s, "0123456789") {
		return Value{}, false
	}
	word := s[:scan.Run(s, scan.Letter)]
	weekday := weekdayOf(word)
	if weekday != "" {
		s = strings.TrimLeft(s[len(word):], ",. ")
	}
	if day, ok := strings.CutSuffix(strings.Replace(s, "일", "日", 1), "日"); ok {
		s = cjkDateMarks.Replace(day)
	}
	v, ok := numericDate(s)
	if !ok {
		v, ok = l.namedDate(s)
	}
	v.Detail = weekday
	return v, ok
}

// numericDate never guesses: 03/04/2025 equals only 3/4/2025.
func numericDate(s string) (Value, bool) {
	i := scan.Run(s, scan.Digit)
	if c := scan.At(s, i); c != '/' && c != '-' && c != '.' || strings.Count(s, s[i:i+1]) != 2 {
		return Value{}, false
	}
	parts := strings.Split(s, s[i:i+1])
	if year := small(parts[0], 4, 4); year > 0 {
		// 2024.1.10 may be a version.
		v, ok := calendarDate(year, small(parts[1], 1, 2), small(parts[2], 1, 2))
		return v, ok && s[i] != '.'
	}
	a, b, year := small(parts[0], 1, 2), small(parts[1], 1, 2), small(parts[2], 4, 4)
	v, ok := calendarDate(year, min(a, b), max(a, b))
	v.Text = fmt.Sprintf("%02d%c%02d%[2]c%[4]d", a, s[i], b, year)
	if max(a, b) <= 12 && a != b || !ok {
		v.Key = "date:" + v.Text
	}
	return v, a > 0 && b > 0 && year > 0
}

// namedDate reads "March 9th, 1987" and "9 Mar 1987", also without the day or the year.
func (l wordReader) namedDate(s string) (Value, bool) {
	var year, month, day int
	for w := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ' ' || r == ',' || r == '.' || r == '-' }) {
		digits, _ := cutOrdinal(w)
		switch {
		case month == 0 && l.numberOf(w, lexicon.Month) > 0:
			month = l.numberOf(w, lexicon.Month)
		case year == 0 && small(w, 4, 4) > 0:
			year = small(w, 4, 4)
		case day == 0 && small(digits, 1, 2) > 0:
			day = small(digits, 1, 2)
		case !l.Lookup(w).Is(lexicon.Common|lexicon.Preposition) || l.Lookup(w).Is(lexicon.Bound) || year+month+day == 0 && !l.Lookup(w).Is(lexicon.Common):
			return Value{}, false
		}
	}
	if month == 0 || year != 0 && day != 0 {
		return calendarDate(year, month, day)
	}
	text := time.Month(month).String() + " " + strconv.Itoa(year+day)
	return Value{Key: "date:" + text, Text: text, Kind: Moment}, year+day > 0
}

func calendarDate(year, month, day int) (Value, bool) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year <= 0 || int(t.Month()) != month || t.Day() != day {
		return Value{Kind: Moment}, false
	}
	text := t.Format(time.DateOnly)
	return Value{Key: "date:" + text, Text: text, Kind: Moment}, true
}

// timeOfDay captures the hours, the minutes, the :seconds and the first letter of a.m. or p.m.
var timeOfDay = regexp.MustCompile(`^(\d\d?)(?::([0-5]\d)(:\d\d)?)?(?:[ .]*([AaPp])[ .]*[Mm][ .]*)?$`)

// clock reads a time of day. "am" is a detail, since 6:35 alone may be either.
func clock(s string) (Value, bool) {
	if strings.EqualFold(strings.TrimPrefix(s, "12 "), "noon") {
		s = "12 pm"
	} else if strings.EqualFold(strings.TrimPrefix(s, "12 "), "midnight") {
		s = "12 am"
	} else if hour, ok := strings.CutSuffix(s, " o'clock"); ok {
		s = hour + ":00"
	}
	if len(s) > maxMoment || !scan.Digit(s[0]) {
		return Value{}, false
	}
	parts := timeOfDay.FindStringSubmatch(s)
	if parts == nil {
		return Value{}, false
	}
	hour, minutes, seconds, meridiem := small(parts[1], 1, 2), parts[2], parts[3], parts[4]
	if meridiem == "" && (minutes == "" || hour > 23) || meridiem != "" && (hour == 0 || hour > 12) {
		return Value{}, false
	}
	v := Value{Kind: Moment}
	switch meridiem {
	case "a", "A":
		hour, v.Detail = hour%12, "am"
	case "p", "P":
		hour = hour%12 + 12
	}
	// Without am or pm, 2:30:00 may be a duration that 2:30 is not.
	if meridiem != "" && seconds == ":00" {
		seconds = ""
	}
	v.Text = fmt.Sprintf("%02d:%s%s", hour, cmp.Or(minutes, "00"), seconds)
	v.Key = "time:" + v.Text
	return v, true
}
