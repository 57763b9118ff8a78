//go:build long && linux

package scale

import (
	"bytes"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"veind/internal/fleet/api"
)

func isMethod(word string) bool { return word == strings.ToUpper(word) }

// request calls the server at $console. The output is the answer's Location and its body.
func (r *run) request(method, path, body string) error {
	content, contentType, err := encode(path, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(r.b.Context(), method, r.vars["console"]+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	location := response.Header.Get("Location")
	r.output = fmt.Appendln(nil, location)
	endless := method == http.MethodGet && response.Header.Get("Content-Type") == "text/event-stream"
	if !endless {
		err = r.follow(response.Body, "event: prompt")
	}
	// A form that was carried out leads to another page.
	shownAgain := method == http.MethodPost && !strings.HasPrefix(path, api.Prefix) && location == ""
	loggedOut := strings.HasPrefix(location, "/login?")
	if response.StatusCode >= http.StatusBadRequest || shownAgain || loggedOut || bytes.Contains(r.output, []byte("event: error")) {
		return errors.New(response.Status)
	}
	return err
}

// encode takes a form, JSON, or "<FILE".
func encode(path, body string) (content []byte, contentType string, err error) {
	name, isFile := strings.CutPrefix(body, "<")
	isAPI := strings.HasPrefix(path, api.Prefix)
	switch {
	case !isFile && isAPI:
		return []byte(body), "application/json", nil
	case !isFile:
		return []byte(body), "application/x-www-form-urlencoded", nil
	}
	if content, err = os.ReadFile(name); err != nil || isAPI {
		return content, "application/octet-stream", err
	}
	var wrapped bytes.Buffer
	form := multipart.NewWriter(&wrapped)
	file, err := form.CreateFormFile("file", filepath.Base(name))
	if err == nil {
		_, err = file.Write(content)
	}
	err = errors.Join(err, form.Close())
	return wrapped.Bytes(), form.FormDataContentType(), err
}
