package feature

import (
	"math/rand/v2"
	"testing"
)

func TestSketchHasEachSign(t *testing.T) {
	var row Row
	_, _ = rand.NewChaCha8([32]byte{}).Read(row.Bytes())
	sketch := row.Sketch()
	for i, value := range row {
		if negative := sketch[i/64]>>(i%64)&1 == 1; negative != (value < 0) {
			t.Fatalf("value %d is %d", i, value)
		}
	}
}
