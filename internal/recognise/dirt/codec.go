package dirt

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"image"
	"math"

	"veind/internal/sys/raster"
)

// A stored map is a zlib stream of a header and an int16 for each cell of its area.
type header struct {
	Format                   uint16
	Width, Height            uint16 // of the sensor, in pixels
	Left, Top, Right, Bottom uint16 // in cells
}

const (
	format = 1
	// steps is how many stored units make a darkness of 1.
	steps = 1024
	// maxCells is the area of a sensor eight times as wide as it is high.
	maxCells = 1 << 20
)

var errDamaged = errors.New("the map of the dirt on the camera is damaged")

// Bytes returns the map as Parse reads it. That of a clean window is empty.
func (m *Map) Bytes() []byte {
	if m == nil {
		return nil
	}
	dark := newGrid(m.area)
	m.addTo(&dark, all)
	values := make([]int16, len(dark.Pix))
	for i, value := range dark.Pix {
		values[i] = int16(raster.Clamp(value*steps, -math.MaxInt16, math.MaxInt16))
	}
	var out bytes.Buffer
	w, a := zlib.NewWriter(&out), m.area
	// Nothing can fail that writes values of a fixed size to memory.
	_ = binary.Write(w, binary.LittleEndian, header{
		format, uint16(m.sensor.width), uint16(m.sensor.height), uint16(a.Min.X), uint16(a.Min.Y), uint16(a.Max.X), uint16(a.Max.Y),
	})
	_ = binary.Write(w, binary.LittleEndian, values)
	_ = w.Close()
	return out.Bytes()
}

// Parse reads what Bytes returned.
func Parse(data []byte) (*Map, error) {
	if len(data) == 0 {
		return nil, nil
	}
	r, err := zlib.NewReader(bytes.NewReader(data))
	var h header
	if err != nil || binary.Read(r, binary.LittleEndian, &h) != nil || h.Format != format {
		return nil, errDamaged
	}
	camera := sensor{int(h.Width), int(h.Height)}
	area := image.Rect(int(h.Left), int(h.Top), int(h.Right), int(h.Bottom))
	if area.Empty() || !area.In(camera.cells()) || area.Dx() > maxCells/area.Dy() {
		return nil, errDamaged
	}
	values := make([]int16, area.Dx()*area.Dy())
	if binary.Read(r, binary.LittleEndian, values) != nil {
		return nil, errDamaged
	}
	dark := newGrid(area)
	for i, value := range values {
		dark.Pix[i] = float32(value) / steps
	}
	return newMap(camera, dark), nil
}
