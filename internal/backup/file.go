// Package backup copies a running deployment's streams to one file, and back to an empty NATS.
//
// The file is a zip archive. It has manifest.json, and each stream's messages in one or more parts.
package backup

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"slices"
	"time"

	"github.com/houston/houston/internal/store/layout"
)

const (
	// fileFormat rises when an older binary would misread the file.
	fileFormat   = 1
	manifestName = "manifest.json"
	// maxManifest is far above that of 64 partitions, each in the most parts.
	maxManifest = 16 << 20
)

// Manifest describes a backup.
type Manifest struct {
	FileFormat   int `json:"houstonBackup"`
	StreamFormat int `json:"streamFormat"`
	// Step is the last upgrade step that the streams had been through.
	Step int `json:"step"`
	// Time is the moment that the backup shows.
	Time       time.Time `json:"time"`
	Partitions int       `json:"partitions"`
	KeyCheck   string    `json:"keyCheck"`
	Streams    []*Stream `json:"streams"`
}

// Stream is what a backup has of one stream.
type Stream struct {
	Contents
	Parts []Part `json:"parts,omitempty"`
}

// Part is an entry of the archive, with some of a stream's messages.
type Part struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// Messages counts those of all streams.
func (m Manifest) Messages() (count uint64) {
	for _, stream := range m.Streams {
		count += stream.Messages
	}
	return count
}

// File is a backup that is open for reading.
type File struct {
	Manifest
	archive *zip.ReadCloser
}

// Open reads a backup's manifest, and refuses a format that is newer than this binary's.
func Open(path string) (*File, error) {
	archive, err := zip.OpenReader(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s is cut short, damaged, or not a houston backup: %w", path, err)
	}
	file := &File{archive: archive}
	if err := file.readManifest(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s %w", path, err), archive.Close())
	}
	return file, nil
}

func (f *File) readManifest() error {
	entry, err := f.archive.Open(manifestName)
	var data []byte
	if err == nil {
		defer entry.Close()
		data, err = io.ReadAll(io.LimitReader(entry, maxManifest))
	}
	if err == nil {
		err = json.Unmarshal(data, &f.Manifest)
	}
	switch {
	case f.FileFormat > fileFormat || layout.RefuseNewer(f.StreamFormat, f.Step) != nil:
		return errors.New("was written by a newer houston: upgrade this binary")
	case err != nil:
		return fmt.Errorf("is damaged, or not a houston backup: %w", err)
	case f.FileFormat < 1 || f.Step < 0 || f.Partitions < 1 || f.Partitions > layout.MaxPartitions || slices.Contains(f.Streams, nil):
		return errors.New("is not a houston backup")
	}
	return nil
}

// Close closes the file.
func (f *File) Close() error { return f.archive.Close() }

// Verify reads the whole backup, and checks every part against its checksum.
func (f *File) Verify() error {
	for _, stream := range f.Streams {
		for _, part := range stream.Parts {
			if err := f.verify(part); err != nil {
				return fmt.Errorf("the backup is damaged: %s: %w", part.Name, err)
			}
		}
	}
	return nil
}

func (f *File) verify(part Part) error {
	entry, err := f.archive.Open(part.Name)
	if err != nil {
		return err
	}
	defer entry.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, entry); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != part.SHA256 {
		return errors.New("it does not match its checksum")
	}
	return nil
}

// messages reads a stream's parts in order.
func (f *File) messages(stream *Stream) iter.Seq2[stored, error] {
	return func(yield func(stored, error) bool) {
		for _, part := range stream.Parts {
			entry, err := f.archive.Open(part.Name)
			if err != nil {
				yield(stored{}, err)
				return
			}
			defer entry.Close()
			for message, err := range readArchive(entry) {
				if !yield(message, err) || err != nil {
					return
				}
			}
		}
	}
}
