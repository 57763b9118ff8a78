package imagefile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
)

// pgmReader reads Netpbm's grey format, as bytes (P5) or as decimal text (P2).
type pgmReader struct {
	*bufio.Reader
	plain                bool
	width, height, white int
}

func newPGMReader(r io.Reader) (*pgmReader, error) {
	p := &pgmReader{Reader: bufio.NewReader(r)}
	var magic [2]byte
	if _, err := io.ReadFull(p, magic[:]); err != nil {
		return nil, err
	}
	p.plain = magic[1] == '2'
	for _, field := range []*int{&p.width, &p.height, &p.white} {
		var err error
		if *field, err = p.number(); err != nil {
			return nil, err
		}
	}
	if p.white < 1 || p.white > math.MaxUint16 {
		return nil, fmt.Errorf("the white level %d is not from 1 to 65535", p.white)
	}
	return p, nil
}

// number reads a decimal number and the one separator after it.
func (p *pgmReader) number() (int, error) {
	n, digits := 0, 0
	for {
		c, err := p.ReadByte()
		for comment := c == '#'; comment && err == nil && c != '\n' && c != '\r'; {
			c, err = p.ReadByte()
		}
		separator := c == ' ' || '\t' <= c && c <= '\r'
		switch {
		case digits > 0 && (separator || errors.Is(err, io.EOF)):
			return n, nil
		case err != nil:
			return 0, err
		case separator:
		case c < '0' || c > '9':
			return 0, fmt.Errorf("%q where a number should be", c)
		case n >= math.MaxInt32/10:
			return 0, errors.New("a number is too long")
		default:
			n, digits = 10*n+int(c-'0'), digits+1
		}
	}
}

func (p *pgmReader) sample() (int, error) {
	if p.plain {
		return p.number()
	}
	high, err := p.ReadByte()
	if err != nil || p.white <= math.MaxUint8 {
		return int(high), err
	}
	low, err := p.ReadByte()
	return int(high)<<8 | int(low), err
}

func pgmConfig(r io.Reader) (image.Config, error) {
	p, err := newPGMReader(r)
	if err != nil {
		return image.Config{}, err
	}
	return image.Config{ColorModel: color.Gray16Model, Width: p.width, Height: p.height}, nil
}

func decodePGM(r io.Reader) (image.Image, error) {
	p, err := newPGMReader(r)
	if err != nil {
		return nil, err
	}
	// The buffers grow with what the file really holds.
	bounds := image.Rect(0, 0, p.width, p.height)
	if !p.plain && p.white == math.MaxUint8 {
		var pix bytes.Buffer
		_, err := io.CopyN(&pix, p, int64(p.width)*int64(p.height))
		return &image.Gray{Pix: pix.Bytes(), Stride: p.width, Rect: bounds}, err
	}
	// A white level of 65535 says nothing about the bits in use, so those samples stay wide.
	wide := p.white == math.MaxUint16
	var pix []uint8
	for range p.width * p.height {
		sample, err := p.sample()
		switch {
		case err != nil:
			return nil, err
		case sample > p.white:
			return nil, fmt.Errorf("the sample %d is above the white level %d", sample, p.white)
		case wide:
			pix = append(pix, uint8(sample>>8), uint8(sample))
		case p.white < math.MaxUint8:
			pix = append(pix, uint8(sample*math.MaxUint8/p.white))
		default:
			pix = append(pix, uint8(sample<<8/(p.white+1)))
		}
	}
	if wide {
		return &image.Gray16{Pix: pix, Stride: 2 * p.width, Rect: bounds}, nil
	}
	return &image.Gray{Pix: pix, Stride: p.width, Rect: bounds}, nil
}
