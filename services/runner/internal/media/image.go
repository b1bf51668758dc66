package media

import (
	"bytes"
	"context"
	"fmt"
	"image"
	_ "image/gif" // For image.Decode.
	"image/jpeg"
	_ "image/png" // For image.Decode.

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // For image.Decode.
)

// The strictest vendor is Anthropic: 2,000 pixels a side once a request has over 20 images, and 5 MB as base64.
const (
	maxSide      = 2000
	maxImageSize = 3_750_000
	// maxPixels is what can be decoded within maxMemory.
	maxPixels = 64_000_000
)

// Image is one that every vendor takes.
type Image struct {
	MediaType     string
	Data          []byte
	Width, Height int
}

// FitImage returns an image as it is or, if it is too large, as a smaller JPEG.
func FitImage(ctx context.Context, data []byte) (Image, error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case err != nil, header.Width <= 0, header.Height <= 0:
		return Image{}, errDamaged
	case header.Width > maxPixels/header.Height:
		return Image{}, Flaw(fmt.Sprintf("it has over %d megapixels", maxPixels/1_000_000))
	case max(header.Width, header.Height) <= maxSide && len(data) <= maxImageSize:
		return Image{"image/" + format, data, header.Width, header.Height}, nil
	}
	answer, err := decodeApart(ctx, jobShrink, data)
	return answer.Image, err
}

func shrink(data []byte) (Image, Flaw) {
	source, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return Image{}, errDamaged
	}
	size := source.Bounds().Size()
	if longest := max(size.X, size.Y); longest > maxSide {
		size = image.Pt(max(size.X*maxSide/longest, 1), max(size.Y*maxSide/longest, 1))
	}
	small := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(small, small.Rect, image.White, image.Point{}, draw.Src) // A JPEG has no transparency.
	// The exact scaler keeps small print legible, and needs 32 bytes for each pixel of a half-scaled image.
	var scaler draw.Scaler = draw.BiLinear
	if size.X*source.Bounds().Dy()*32 > maxMemory/2 {
		scaler = draw.ApproxBiLinear
	}
	scaler.Scale(small, small.Rect, source, source.Bounds(), draw.Over, nil)
	small = upright(small, orientationOf(data))
	var encoded bytes.Buffer
	for quality := 85; encoded.Len() == 0 || encoded.Len() > maxImageSize; quality /= 2 {
		encoded.Reset()
		_ = jpeg.Encode(&encoded, small, &jpeg.Options{Quality: quality}) // A buffer takes any image of this size.
	}
	return Image{"image/jpeg", encoded.Bytes(), small.Rect.Dx(), small.Rect.Dy()}, ""
}
