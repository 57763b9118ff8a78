package pipeline

import (
	"image"
	"unsafe"

	"gocv.io/x/gocv"
)

// canvas is a one-channel picture that both OpenCV and Go can work on: mat and
// pix are the same memory, which OpenCV owns.
type canvas[T uint8 | float32] struct {
	mat  gocv.Mat
	pix  []T
	size image.Point
	// store owns that memory, and bytes is all of it. It outlasts a change of
	// size, since a crop has another size in every frame.
	store gocv.Mat
	bytes []byte
}

// resize gives the canvas a size, which must not be empty. It keeps its picture
// if it has that size already, and is otherwise undefined.
func (c *canvas[T]) resize(size image.Point) {
	if size == c.size {
		return
	}
	kind, n := gocv.MatTypeCV8U, size.X*size.Y
	if _, float := any(T(0)).(float32); float {
		kind, n = gocv.MatTypeCV32F, 4*n
	}
	// The errors are for a Mat that is empty, of another type or with gaps, which these are not.
	if n > len(c.bytes) {
		c.close()
		c.store = gocv.NewMatWithSize(1, n, gocv.MatTypeCV8U)
		c.bytes, _ = c.store.DataPtrUint8()
	} else {
		c.mat.Close()
	}
	c.mat, _ = gocv.NewMatFromBytes(size.Y, size.X, kind, c.bytes[:n])
	c.pix, c.size = unsafe.Slice((*T)(unsafe.Pointer(&c.bytes[0])), size.X*size.Y), size
}

func (c *canvas[T]) close() {
	if c.bytes != nil {
		c.mat.Close()
		c.store.Close()
	}
	*c = canvas[T]{}
}

// closeAll frees the memory that OpenCV holds for each part.
func closeAll(parts ...interface{ close() }) {
	for _, part := range parts {
		part.close()
	}
}

// at interpolates the level at p. Beyond the edge it is that of the edge.
func (c *canvas[T]) at(p Point) float64 {
	x, y := int(p.X), int(p.Y)
	right, down := p.X-float64(x), p.Y-float64(y)
	if !(p.X >= 0 && p.Y >= 0) || uint(x) > uint(c.size.X-2) || uint(y) > uint(c.size.Y-2) { // clamping is slow
		x, y = max(0, min(x, c.size.X-2)), max(0, min(y, c.size.Y-2))
		right, down = max(0, min(p.X-float64(x), 1)), max(0, min(p.Y-float64(y), 1))
	}
	upper, lower := c.pix[y*c.size.X+x:], c.pix[(y+1)*c.size.X+x:]
	above := float64(upper[0]) + right*(float64(upper[1])-float64(upper[0]))
	below := float64(lower[0]) + right*(float64(lower[1])-float64(lower[0]))
	return above + down*(below-above)
}

func (c *canvas[T]) pixel(p image.Point) T { return c.pix[p.Y*c.size.X+p.X] }

// inset is how far p lies from the nearest edge; it is negative outside.
func (c *canvas[T]) inset(p Point) float64 {
	return min(p.X, p.Y, float64(c.size.X-1)-p.X, float64(c.size.Y-1)-p.Y)
}
