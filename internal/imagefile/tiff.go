package imagefile

import (
	"encoding/binary"
	"image"
	"io"
	"slices"

	"golang.org/x/image/tiff"
)

// The TIFF tags that describe how samples lie in a row.
const (
	tagWidth           = 256
	tagBitsPerSample   = 258
	tagSamplesPerPixel = 277
	tagPlanar          = 284
	tagPredictor       = 317
	tagTileWidth       = 322
)

// greyAlphaTIFF is a TIFF of grey and alpha, which package tiff refuses,
// presented to it as a grey one of twice the width.
type greyAlphaTIFF struct {
	io.ReaderAt
	at        int64  // where the directory's entries begin
	entries   []byte // the entries to show instead
	rowLength int    // pixels in a row of a strip or tile
	predicted bool   // each sample is the difference from the one on its left
}

// asGreyAlpha returns nil for any other TIFF, damaged ones too: package tiff
// says what is wrong with those.
func asGreyAlpha(file io.ReaderAt) *greyAlphaTIFF {
	const entrySize, short, long = 12, 3, 4
	var head [8]byte
	if _, err := file.ReadAt(head[:], 0); err != nil {
		return nil
	}
	var order binary.ByteOrder = binary.BigEndian
	if head[0] == 'I' {
		order = binary.LittleEndian
	}
	t := &greyAlphaTIFF{ReaderAt: file, at: int64(order.Uint32(head[4:])) + 2}
	if _, err := file.ReadAt(head[:2], t.at-2); err != nil {
		return nil
	}
	t.entries = make([]byte, entrySize*int(order.Uint16(head[:])))
	if _, err := file.ReadAt(t.entries, t.at); err != nil {
		return nil
	}
	values := map[uint16]uint32{}
	for entry := range slices.Chunk(t.entries, entrySize) {
		tag, value := order.Uint16(entry), order.Uint32(entry[8:])
		if order.Uint16(entry[2:]) == short {
			value = uint32(order.Uint16(entry[8:]))
		}
		values[tag] = value
		switch tag {
		case tagWidth, tagTileWidth:
			t.rowLength, value = int(value), 2*value
		case tagSamplesPerPixel, tagPredictor:
			value = 1
		case tagBitsPerSample:
		default:
			continue
		}
		order.PutUint16(entry[2:], long)
		order.PutUint32(entry[4:], 1)
		order.PutUint32(entry[8:], value)
	}
	t.predicted = values[tagPredictor] == 2
	if values[tagSamplesPerPixel] != 2 || values[tagPlanar] > 1 || values[tagPredictor] > 2 || t.rowLength < 1 {
		return nil
	}
	return t
}

func (t *greyAlphaTIFF) ReadAt(p []byte, offset int64) (int, error) {
	n, err := t.ReaderAt.ReadAt(p, offset)
	if from, to := max(offset, t.at), min(offset+int64(n), t.at+int64(len(t.entries))); from < to {
		copy(p[from-offset:to-offset], t.entries[from-t.at:])
	}
	return n, err
}

// unzip makes a picture from the grey samples of the doubled one.
func (t *greyAlphaTIFF) unzip(doubled image.Image) (image.Image, error) {
	bounds := image.Rect(0, 0, doubled.Bounds().Dx()/2, doubled.Bounds().Dy())
	switch d := doubled.(type) {
	case *image.Gray:
		return &image.Gray{Pix: t.greys(d.Pix, bounds.Dx(), 1), Stride: bounds.Dx(), Rect: bounds}, nil
	case *image.Gray16:
		return &image.Gray16{Pix: t.greys(d.Pix, bounds.Dx(), 2), Stride: 2 * bounds.Dx(), Rect: bounds}, nil
	}
	return nil, tiff.UnsupportedError("palette with alpha")
}

// greys keeps the first of each two big-endian samples of size bytes, or zero
// if the second, its alpha, is zero.
func (t *greyAlphaTIFF) greys(pix []byte, width, size int) []byte {
	greys := make([]byte, 0, len(pix)/2)
	var grey, alpha uint16
	for i := range len(pix) / (2 * size) {
		if !t.predicted || i%width%t.rowLength == 0 {
			grey, alpha = 0, 0
		}
		pair := pix[2*size*i:]
		if size == 1 {
			grey, alpha = grey+uint16(pair[0])<<8, alpha+uint16(pair[1])<<8
		} else {
			grey, alpha = grey+binary.BigEndian.Uint16(pair), alpha+binary.BigEndian.Uint16(pair[2:])
		}
		shown := grey * min(alpha, 1)
		greys = append(greys, []byte{byte(shown >> 8), byte(shown)}[:size]...)
	}
	return greys
}

func tiffConfig(file *source) (image.Config, error) {
	t := asGreyAlpha(file)
	if t == nil {
		return tiff.DecodeConfig(file)
	}
	config, err := tiff.DecodeConfig(io.NewSectionReader(t, 0, file.Size()))
	config.Width /= 2
	return config, err
}

func decodeTIFF(file *source) (image.Image, error) {
	t := asGreyAlpha(file)
	if t == nil {
		return tiff.Decode(file)
	}
	doubled, err := tiff.Decode(io.NewSectionReader(t, 0, file.Size()))
	if err != nil {
		return nil, err
	}
	return t.unzip(doubled)
}
