package main

// The soak builds this file into veind and veinctl, so that it can look inside
// them though the released programs offer no way to.

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
	"strings"
)

func init() {
	path := os.Getenv("VEIND_SOAK_PROBE")
	if path == "" {
		return
	}
	os.Remove(path) // a killed process leaves it
	listener, err := net.Listen("unix", path)
	if err != nil {
		panic(err)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			answerProbe(conn)
			conn.Close()
		}
	}()
}

// answerProbe reads one word. It answers with the profile of that name, or else with the bytes
// of the live heap, the part of them made by functions that match the word, and the goroutines.
func answerProbe(conn net.Conn) {
	var question string
	fmt.Fscan(conn, &question)
	runtime.GC() // a sync.Pool lets go only at the second collection
	debug.FreeOSMemory()
	if profile := pprof.Lookup(question); profile != nil {
		profile.WriteTo(conn, 0)
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	fmt.Fprintln(conn, live[0].Value.Uint64(), liveBytesFrom(regexp.MustCompile(question)), runtime.NumGoroutine())
}

// liveBytesFrom counts sampled objects, which are all of those much larger than the profile's rate.
func liveBytesFrom(makers *regexp.Regexp) (bytes int64) {
	const spare = 1000 // records that may come in between
	n, _ := runtime.MemProfile(nil, false)
	records := make([]runtime.MemProfileRecord, n+spare)
	n, _ = runtime.MemProfile(records, false)
	for _, record := range records[:n] {
		if madeBy(makers, record.Stack()) {
			bytes += record.InUseBytes()
		}
	}
	return bytes
}

// madeBy looks no further out than the first function that is the project's, and not plumbing.
func madeBy(makers *regexp.Regexp, stack []uintptr) bool {
	for frames := runtime.CallersFrames(stack); ; {
		frame, more := frames.Next()
		switch name := frame.Function; {
		case makers.MatchString(name):
			return true
		case !more || strings.HasPrefix(name, "veind/") && !strings.HasPrefix(name, "veind/internal/sys/"):
			return false
		}
	}
}
