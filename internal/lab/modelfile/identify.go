package modelfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"veind/internal/recognise"
	"veind/internal/sys/imagefile"
	"veind/model"
	"veind/vein"
)

// Identification is the answer to one image file.
type Identification struct {
	File string
	// Err says why the file cannot be read. If it is set, the fields below are not.
	Err error
	recognise.Result
	// Took is the time from the decoded frame to the decision.
	Took  time.Duration
	frame vein.Frame
}

// Identify passes the answer to each image to report, in order.
func Identify(ctx context.Context, path string, images []string, falseAccept float64, report func(Identification) error) error {
	gallery, err := model.Load(path)
	if err != nil {
		return err
	}
	reader, err := readerFor(gallery)
	if err != nil {
		return err
	}
	// The images may have dirt that the model does not know, and its hands too.
	window, err := reader.Survey(ctx, slices.DeleteFunc(slices.Clone(images), isPipe))
	if err != nil {
		return err
	}
	recogniser, err := recognise.New(gallery.Settings())
	if err != nil {
		return err
	}
	defer recogniser.Close()

	// Decoding takes about as long as identifying, so the next image is decoded meanwhile.
	next := make(chan Identification, 1)
	decode := func(file string) {
		frame, err := readImage(file)
		next <- Identification{File: file, Err: err, frame: frame}
	}
	go decode(images[0])
	for i := 0; i < len(images) && ctx.Err() == nil; i++ {
		answer := <-next
		if i+1 < len(images) {
			go decode(images[i+1])
		}
		if answer.Err == nil {
			start := time.Now()
			window.RemoveInPlace(answer.frame)
			answer.Result = recogniser.Identify(gallery, answer.frame, falseAccept)
			answer.Took = time.Since(start)
		}
		if err := report(answer); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// isPipe reports whether a file, such as /dev/stdin, can be read only once.
func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// readImage leaves the file's name out of its error, for a message that has it already.
func readImage(path string) (vein.Frame, error) {
	frame, err := imagefile.Read(path)
	if about, ok := errors.AsType[*fs.PathError](err); ok {
		err = about.Err
	}
	return frame, err
}

// DescribeVerdict returns a verdict in words, with its advice.
func DescribeVerdict(verdict vein.Verdict) string {
	return fmt.Sprintf("%s (%s)", strings.ReplaceAll(string(verdict), "_", " "), verdict.Advice())
}
