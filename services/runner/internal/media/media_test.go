package media

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/testkit/samples"
)

func onePage(resources string, objects ...string) []byte {
	return samples.PDFOf(append([]string{
		"<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>",
		"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<<" + samples.Fonts + resources + ">>>>",
	}, objects...)...)
}

func TestTextOfAPDF(t *testing.T) {
	t.Parallel()
	drawing := func(operators string) []byte { return onePage("", samples.Stream("", "BT /F 10 Tf "+operators+" ET")) }
	plain := samples.PDF("Total\n42")
	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"lines":                     {plain, "Total\n42"},
		"padded by a server":        {slices.Concat([]byte("\uFEFF\r\n"), plain, make([]byte, 500)), "Total\n42"},
		"version 2.0":               {bytes.Replace(plain, []byte("1.4"), []byte("2.0"), 1), "Total\n42"},
		"gaps in place of spaces":   {drawing("[(W) 80 (ords) -300 (apart)] TJ"), "Words apart"},
		"each glyph placed":         {drawing("(a) Tj 5 0 Td (b) Tj 50 0 Td (c) Tj 1 0 0 1 0 -20 Tm (d) Tj"), "ab c\nd"},
		"a form that draws itself":  {onePage("/XObject<</X 5 0 R>>", samples.Stream("", "/X Do"), samples.Stream("/Subtype/Form", "BT /F 10 Tf (a) Tj ET /X Do")), strings.Repeat("a", maxFormDepth)},
		"a page that breaks midway": {drawing("(Kept) Tj end"), "Kept\n[The rest of this page could not be read.]"},
	} {
		if got, err := ReadPDF(t.Context(), c.file); err != nil || got != (Document{1, "[Page 1]\n" + c.want}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestMalformedPDFIsOnlyAFlaw(t *testing.T) {
	t.Parallel()
	whole, random := samples.PDF("One", "Two"), rand.New(rand.NewPCG(1, 2))
	for range 30 {
		file := slices.Clone(whole)
		for range 5 {
			file[random.IntN(len(file))] = "0123456789<>[]/(R "[random.IntN(18)]
		}
		if _, err := ReadPDF(t.Context(), file); err != nil && !errors.Is(err, errDamaged) {
			t.Errorf("got %v from %q", err, file)
		}
	}
	if _, err := ReadPDF(t.Context(), whole[:len(whole)/2]); !errors.Is(err, errDamaged) {
		t.Errorf("half a file gave %v", err)
	}
}

// circular has a tree of pages whose root is its own child, which the library follows for ever.
var circular = samples.PDFOf("<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[2 0 R]/Count 1>>")

func TestCancelEndsADecoder(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := ReadPDF(ctx, append(slices.Clip(circular), "not yet decoded"...)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestDecoderEndsAtItsTime_Long(t *testing.T) {
	t.Parallel()
	if _, err := ReadPDF(t.Context(), circular); !errors.Is(err, flawOf(exitTime)) {
		t.Errorf("got %v", err)
	}
}

func TestDecoderEndsAtItsMemory(t *testing.T) {
	t.Parallel()
	// The library makes room for a row of this many bytes, each time that it opens the form.
	form := samples.Stream("/Subtype/Form/Filter/FlateDecode/DecodeParms<</Predictor 12/Columns 600000000>>", "x\x9c\x03\x00\x00\x00\x00\x01")
	if _, err := ReadPDF(t.Context(), onePage("/XObject<</X 5 0 R>>", samples.Stream("", strings.Repeat("/X Do ", 1000)), form)); !errors.Is(err, flawOf(exitMemory)) {
		t.Errorf("got %v", err)
	}
}

func TestImageIsShrunkOnlyIfItMustBe(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file []byte
		want Image
	}{
		{samples.PNG(2000, 3), Image{"image/png", nil, 2000, 3}},
		{samples.PNG(40, 4000), Image{"image/jpeg", nil, 20, 2000}},
		{samples.PNG(9000, 1), Image{"image/jpeg", nil, 2000, 1}},
		{append(samples.PNG(30, 20), make([]byte, maxImageSize)...), Image{"image/jpeg", nil, 30, 20}},
	} {
		got, err := FitImage(t.Context(), c.file)
		header, _, _ := image.DecodeConfig(bytes.NewReader(got.Data))
		if err != nil || TypeOf(got.Data) != c.want.MediaType || got.MediaType != c.want.MediaType || len(got.Data) > maxImageSize ||
			header.Width != c.want.Width || header.Height != c.want.Height || got.Width != header.Width || got.Height != header.Height {
			t.Errorf("got %d bytes of %s, %d by %d, %v; want %+v", len(got.Data), got.MediaType, header.Width, header.Height, err, c.want)
		}
	}
}

func TestImageThatCannotBeShown(t *testing.T) {
	t.Parallel()
	vast := samples.PNG(1, 1)
	binary.BigEndian.PutUint64(vast[16:], 50_000<<32|50_000)
	binary.BigEndian.PutUint32(vast[29:], crc32.ChecksumIEEE(vast[12:29]))
	for _, c := range []struct {
		file []byte
		want Flaw
	}{{vast, "it has over 64 megapixels"}, {vast[:12], errDamaged}, {samples.PNG(3000, 10)[:50], errDamaged}} {
		if _, err := FitImage(t.Context(), c.file); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

func TestShrunkPhotoIsUpright(t *testing.T) {
	t.Parallel()
	stored := image.NewGray(image.Rect(0, 0, 2400, 120))
	draw.Draw(stored, image.Rect(0, 0, 48, 48), image.White, image.Point{}, draw.Src)
	var encoded bytes.Buffer
	_ = jpeg.Encode(&encoded, stored, nil)
	// Where the stored image's first corner belongs.
	for exif, corner := range map[string]image.Point{
		"MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00": {99, 0},
		"II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00\x08\x00\x00\x00": {0, 1999},
		"II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00\x03\x00\x00\x00": {1999, 99},
	} {
		got, err := FitImage(t.Context(), slices.Concat([]byte("\xff\xd8\xff\xe1\x00\x1eExif\x00\x00"+exif), encoded.Bytes()[2:]))
		if err != nil {
			t.Fatal(err)
		}
		shown, _ := jpeg.Decode(bytes.NewReader(got.Data))
		if color.GrayModel.Convert(shown.At(corner.X, corner.Y)).(color.Gray).Y < 200 || !corner.In(shown.Bounds()) {
			t.Errorf("%v of %v is not the white corner", corner, shown.Bounds())
		}
	}
}

func TestTextOfOnePageIsBoundedToo(t *testing.T) {
	t.Parallel()
	form := samples.Stream("/Subtype/Form", "BT /F 10 Tf ("+strings.Repeat("a", 64<<10)+") Tj ET")
	got, err := ReadPDF(t.Context(), onePage("/XObject<</X 5 0 R>>", samples.Stream("", strings.Repeat("/X Do ", 200)), form))
	if err != nil || len(got.Text) > maxText+1<<10 || !strings.HasSuffix(got.Text, "a\n[The rest of this page could not be read.]") {
		t.Errorf("got %d bytes that end in %q: %v", len(got.Text), got.Text[max(len(got.Text)-50, 0):], err)
	}
}
