package power

import (
	"bytes"
	"maps"
	"os"
	"slices"
)

const pageSize = 4096

// Harm counts what a cut did.
type Harm struct {
	// Dropped, Torn and Holed count the files that lost all their unsynced writes, the end of them, or pages here and there.
	Dropped, Torn, Holed int
	// Names counts the creates, renames and removes that were undone.
	Names int
	// BootIDs counts the files that named the machine's boot.
	BootIDs int
}

// crash leaves in the cache only what the disk has.
func (d *disk) crash(harm *Harm) {
	if !d.dropsAll && d.random.IntN(2) == 0 {
		d.commit(d.random.IntN(len(d.journal) + 1))
	}
	harm.Names, d.journal = harm.Names+len(d.journal), nil
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Where there is none, no file has it.
	boot = bytes.TrimSpace(boot)
	d.root.walk(func(f *file) {
		if len(f.unsynced) > 0 {
			d.spoil(f, harm)
		}
		// The kernel's id cannot change, so the disk's copies do: either way, the two differ.
		if len(boot) > 0 && bytes.Contains(f.stored, boot) {
			f.stored = bytes.ReplaceAll(f.stored, boot, bytes.Repeat([]byte("0"), len(boot)))
			harm.BootIDs++
		}
		f.cached, f.unsynced, f.cachedNames = slices.Clone(f.stored), nil, maps.Clone(f.storedNames)
	})
}

// spoil decides how much of a file's unsynced writes the kernel had written by itself.
func (d *disk) spoil(f *file, harm *Harm) {
	switch fate := d.random.IntN(3); {
	case fate == 0 || d.dropsAll:
		harm.Dropped++
	case fate == 1:
		harm.Torn++
		f.persist(d.random.IntN(len(f.unsynced)))
		if last := f.unsynced[0]; len(last.data) > 0 {
			f.stored = change{last.offset, last.data[:d.random.IntN(len(last.data))]}.applyTo(f.stored)
		}
	default:
		// The size is new, and a page that was not written has what it had, or zeros.
		harm.Holed++
		f.stored = change{offset: len(f.cached)}.applyTo(f.stored)
		for at := 0; at < len(f.cached); at += pageSize {
			if d.random.IntN(2) == 0 {
				copy(f.stored[at:], f.cached[at:min(at+pageSize, len(f.cached))])
			}
		}
	}
}
