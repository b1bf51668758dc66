//go:build chaos

package chaos

import (
	"cmp"
	"slices"
	"sort"
	"testing"
)

// stretches finds what lasted through some time without a look at all the rest, which keeps the checks of a long run fast.
type stretches[T any, P cmp.Ordered] struct {
	items []T
	// begins are in order, and reach has the latest end so far.
	begins, reach []P
}

func stretchesOf[T any, P cmp.Ordered](items []T, bounds func(T) (begin, end P)) stretches[T, P] {
	s := stretches[T, P]{items: slices.Clone(items)}
	slices.SortStableFunc(s.items, func(a, b T) int {
		first, _ := bounds(a)
		second, _ := bounds(b)
		return cmp.Compare(first, second)
	})
	for i, item := range s.items {
		begin, end := bounds(item)
		if i > 0 {
			end = max(end, s.reach[i-1])
		}
		s.begins, s.reach = append(s.begins, begin), append(s.reach, end)
	}
	return s
}

// near has, in order, all that began by to and had not ended before from, and few others.
func (s stretches[T, P]) near(from, to P) []T {
	first, _ := slices.BinarySearch(s.reach, from)
	end := sort.Search(len(s.begins), func(i int) bool { return s.begins[i] > to })
	return s.items[min(first, end):end]
}

func TestStretchesLeaveOutOnlyWhatCannotOverlap(t *testing.T) {
	all := [][2]int{{7, 8}, {1, 2}, {3, 6}, {4, 4}, {8, 12}}
	s := stretchesOf(all, func(item [2]int) (int, int) { return item[0], item[1] })
	for from := range 14 {
		for to := from; to < 14; to++ {
			for _, item := range all {
				if item[0] <= to && from <= item[1] && !slices.Contains(s.near(from, to), item) {
					t.Errorf("%v is not near %d to %d", item, from, to)
				}
			}
		}
	}
	if near := s.near(7, 7); len(near) != 1 {
		t.Errorf("%v are near 7", near)
	}
}
