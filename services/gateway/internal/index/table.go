package index

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"slices"

	"go.etcd.io/bbolt"
)

const sumSize = 4

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errBadRow  = errors.New("a row does not match its checksum")
	errBadSeek = errors.New("a search ended in the wrong place")
	errNoTable = errors.New("a table is missing")
)

// table is a bucket whose rows end in a checksum, since bbolt checks none of its data. Like bbolt
// it panics at damage, which [file.guard] turns into a rebuild.
type table struct {
	shelf *shelf
	// salt is the table's number. It keeps one table's page from passing for another's.
	salt uint32
}

// shelf opens each of a partition's buckets when a transaction first needs it, since most need few.
type shelf struct {
	parent *bbolt.Bucket
	opened [len(tableNames)]*bbolt.Bucket
	// gathered, unless it is nil, has the rows that were put since their table was last read. Until it commits,
	// bbolt splits no page, so it takes many rows far quicker in the order of their keys.
	gathered *[len(tableNames)][]gatheredRow
}

type gatheredRow struct {
	key, stored []byte
	order       int
}

// gather holds rows back until [shelf.settle].
func (p *shelf) gather() { p.gathered = new([len(tableNames)][]gatheredRow) }

func (p *shelf) settle() {
	for salt := range uint32(len(tableNames)) {
		table{p, salt}.settle()
	}
}

func (t table) settle() {
	if t.shelf.gathered == nil || len(t.shelf.gathered[t.salt]) == 0 {
		return
	}
	rows := t.shelf.gathered[t.salt]
	slices.SortFunc(rows, func(a, b gatheredRow) int { return cmp.Or(bytes.Compare(a.key, b.key), a.order-b.order) })
	for _, row := range rows {
		if err := t.bucket().Put(row.key, row.stored); err != nil {
			panic(err)
		}
	}
	t.shelf.gathered[t.salt] = rows[:0]
}

func (t table) bucket() *bbolt.Bucket {
	p := t.shelf
	if p.opened[t.salt] == nil {
		if p.opened[t.salt] = p.parent.Bucket([]byte(tableNames[t.salt])); p.opened[t.salt] == nil {
			panic(errNoTable)
		}
		// Ids begin with the time and positions rise, so most tables grow at one end, and pages can be filled.
		if t.salt >= firstGrowing {
			p.opened[t.salt].FillPercent = 0.9
		}
	}
	return p.opened[t.salt]
}

func (t table) sum(key, value []byte) uint32 {
	return crc32.Update(crc32.Update(t.salt, castagnoli, key), castagnoli, value)
}

// checked takes what a cursor gave, and returns it without the checksum.
func (t table) checked(key, stored []byte) (_, value []byte) {
	if key == nil {
		return nil, nil
	}
	size := len(stored) - sumSize
	if size < 0 || binary.LittleEndian.Uint32(stored[size:]) != t.sum(key, stored[:size]) {
		panic(errBadRow)
	}
	return key, stored[:size:size]
}

func (t table) Get(key []byte) []byte {
	c := t.Cursor()
	found, value := c.seek(key)
	if bytes.Equal(found, key) {
		return value
	}
	c.stepBelow(key, found)
	return nil
}

func (t table) Put(key, value []byte) error {
	both := append(append(make([]byte, 0, len(key)+len(value)+sumSize), key...), value...)
	both = binary.LittleEndian.AppendUint32(both, t.sum(key, value))
	if gathered := t.shelf.gathered; gathered != nil {
		gathered[t.salt] = append(gathered[t.salt], gatheredRow{both[:len(key)], both[len(key):], len(gathered[t.salt])})
		return nil
	}
	return t.bucket().Put(key, both[len(key):])
}

func (t table) Delete(key []byte) error {
	t.settle()
	return t.bucket().Delete(key)
}

func (t table) Cursor() cursor { return cursor{t, t.bucket().Cursor()} }

// cursor checks each row that it comes to.
type cursor struct {
	table table
	raw   *bbolt.Cursor
}

func (c cursor) First() (key, value []byte) {
	c.table.settle()
	return c.table.checked(c.raw.First())
}

func (c cursor) seek(wanted []byte) (key, value []byte) {
	c.table.settle()
	return c.table.checked(c.raw.Seek(wanted))
}

func (c cursor) Next() (key, value []byte) { return c.table.checked(c.raw.Next()) }
func (c cursor) Prev() (key, value []byte) { return c.table.checked(c.raw.Prev()) }

// Seek moves to the first row at or after a key.
func (c cursor) Seek(wanted []byte) (key, value []byte) {
	c.Below(wanted)
	return c.seek(wanted)
}

// Below moves to the last row before a key.
func (c cursor) Below(limit []byte) (key, value []byte) {
	found, _ := c.seek(limit)
	return c.stepBelow(limit, found)
}

// stepBelow steps back from where a search ended, which may be past the last row. A garbled key can
// lead a search astray, so it counts only between two sound rows that enclose what was wanted.
func (c cursor) stepBelow(wanted, found []byte) (key, value []byte) {
	key, value = c.Prev()
	if (found != nil && bytes.Compare(found, wanted) < 0) || (key != nil && bytes.Compare(key, wanted) >= 0) {
		panic(errBadSeek)
	}
	return key, value
}

// From gives the rows whose keys have a prefix, in order, and each key without it.
func (t table) From(prefix []byte) iter.Seq2[[]byte, row] {
	return func(yield func([]byte, row) bool) {
		cursor := t.Cursor()
		for key, value := cursor.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, value = cursor.Next() {
			if !yield(key[len(prefix):], value) {
				return
			}
		}
	}
}
