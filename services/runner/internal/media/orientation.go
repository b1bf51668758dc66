package media

import (
	"bytes"
	"image"
	"regexp"
)

// A camera stores its sensor's rows as they are, and says in an Exif tag how it was held.
// Shrinking drops the tag, so the pixels must be turned.

// orientationTag is the entry 0x0112, one SHORT, in either byte order.
var orientationTag = regexp.MustCompile(`\x01\x12\x00\x03\x00\x00\x00\x01\x00([\x01-\x08])|\x12\x01\x03\x00\x01\x00\x00\x00([\x01-\x08])\x00`)

// orientationOf is a JPEG's, from 1 (upright) to 8.
func orientationOf(data []byte) byte {
	const firstEntries = 256
	_, exif, _ := bytes.Cut(data[:min(len(data), 1<<10)], []byte("Exif\x00\x00"))
	if match := orientationTag.FindSubmatch(exif[:min(len(exif), firstEntries)]); match != nil {
		return bytes.Join(match[1:], nil)[0]
	}
	return 1
}

func upright(stored *image.RGBA, orientation byte) *image.RGBA {
	if orientation == 1 {
		return stored
	}
	how := [...]struct{ flipX, flipY, transpose bool }{
		2: {flipX: true}, 3: {flipX: true, flipY: true}, 4: {flipY: true},
		5: {transpose: true}, 6: {flipY: true, transpose: true}, 7: {true, true, true}, 8: {flipX: true, transpose: true},
	}[orientation]
	width, height := stored.Rect.Dx(), stored.Rect.Dy()
	turned := image.NewRGBA(stored.Rect)
	if how.transpose {
		turned = image.NewRGBA(image.Rect(0, 0, height, width))
	}
	for y := range height {
		for x := range width {
			to := image.Pt(x, y)
			if how.flipX {
				to.X = width - 1 - x
			}
			if how.flipY {
				to.Y = height - 1 - y
			}
			if how.transpose {
				to.X, to.Y = to.Y, to.X
			}
			turned.SetRGBA(to.X, to.Y, stored.RGBAAt(x, y))
		}
	}
	return turned
}
