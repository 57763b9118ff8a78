package console

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"testing"

	"veind/internal/fleet/manager"
	"veind/internal/fleet/operators"
	"veind/internal/fleet/sheet"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/fleettest"
)

func (c client) upload(address, name string, content []byte) reply {
	c.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, err := form.CreateFormFile("file", name)
	must(c.t, err)
	_, err = file.Write(content)
	must(c.t, err)
	must(c.t, form.Close())
	return c.do(c.request(http.MethodPost, address, form.FormDataContentType(), &body))
}

// sendTo returns the address of one of the page's forms.
func (r reply) sendTo(name string) string { return r.find(`action="(/[a-z-]+/` + name + `[^"]*)"`) }

func TestAStaffListIsMappedOnce(t *testing.T) {
	s := newSite(t, "front")
	c := s.operator(operators.Manager)
	s.addPerson("cleaner", "Cleo Sample")
	c.post("/group/save", "name", "staff", "scope", "all").is(http.StatusOK)
	export := func(status string) []byte {
		text := "Nr,Forename,Surname,Team,State,Desk\n"
		for i := range 6 {
			text += fmt.Sprintf("%d,Sam,Sample %[1]d,Sales,%s,12\n", i, status)
		}
		return []byte(text + "6,Vic,Sample,Remote,Working,13\n")
	}
	columns := c.upload("/staff-list/upload", "staff.csv", export("Working")).is(http.StatusOK, "Columns of staff.csv")
	unmapped := columns.value("revision")
	columns = c.post(columns.sendTo("save"), "revision", unmapped, "column:Nr", "id", "column:Team", "department", "column:State", "status", "column:Desk", "", "ignore", "yes")
	columns.is(http.StatusOK, `name="department:Sales"`, `name="status:Working"`)
	c.post(columns.sendTo("save"), "revision", unmapped, "column:Team", "name").is(http.StatusConflict, "Someone else changed this")
	changes := c.post(columns.sendTo("save"), "department:Sales", "staff", "department:Remote", noGroup, "status:Working", stays, "status:Gone", leaves)
	changes.is(http.StatusOK, "Added", "Sam Sample 3", "Left alone", "Cleo Sample")
	c.get("/person?id=3").is(http.StatusNotFound)

	c.post(changes.sendTo("import"), "digest", "that of other differences").is(http.StatusOK, "nothing was imported")
	c.post(changes.sendTo("import"), "digest", changes.value("digest")).is(http.StatusOK, "The people are now as in staff.csv")
	if sam, vic := s.person("3"), s.person("6"); !slices.Equal(sam.Groups, []string{"staff"}) || sam.Denied != "" || vic.Denied == "" {
		t.Errorf("imported %+v and %+v", sam, vic)
	}

	changes = c.upload("/staff-list/upload", "staff.csv", export("Gone")).is(http.StatusOK, "Removed")
	c.post(changes.sendTo("import"), "digest", changes.value("digest")).is(http.StatusConflict, "Take access from so many?")
	c.post(changes.sendTo("import"), "digest", changes.value("digest"), "confirmed", "yes").is(http.StatusOK)
	if s.person("3").Standing != manager.Left || s.person("cleaner").Standing != manager.Active {
		t.Error("the leavers must go, and the cleaner stay")
	}
	undo := c.get(c.get("/staff-list").find(`href="(/staff-changes[^"]*)"`)).is(http.StatusOK)
	c.post(undo.sendTo("import"), "digest", undo.value("digest")).is(http.StatusOK)
	if s.person("3").Standing != manager.Active {
		t.Error("the earlier list is not back")
	}

	large := c.upload("/staff-list/upload", "large.csv", bytes.Repeat([]byte("x"), sheet.MaxSize+1)).is(http.StatusRequestEntityTooLarge)
	if !strings.Contains(large.beside("upload-file"), "32 MB") {
		t.Error(large.beside("upload-file"))
	}
}

func TestAModelGoesOutByACanaryAndBack(t *testing.T) {
	s := newSite(t, "back", "front")
	c := s.operator(operators.Manager)
	s.addPerson("ada", "Ada")
	c.await("/models", "2 doors")
	if c.upload("/models/upload", "notes.txt", []byte("no model")).is(http.StatusUnprocessableEntity).beside("upload-file") == "" {
		t.Error("a file that is no model has no error beside it")
	}
	var file bytes.Buffer
	_, err := fleettest.Gallery(t, "ada").WriteTo(&file)
	must(t, err)
	number := c.upload("/models/upload", "site.vein", file.Bytes()).is(http.StatusOK).find(`Model (\d+) is uploaded, with 1 hand`)
	if s.doors[0].Admits("ada") {
		t.Error("a door has the model before its rollout")
	}

	c.post("/models/roll-out", "model", number, "canaries", "front", "soak", "0s").is(http.StatusOK)
	c.await("/models", `"badge good">Done`)
	c.get("/models").is(http.StatusOK, "canaries: front", "Confirmed by 2 of 2 doors", "Roll back to Built-in model")
	if !s.doors[0].Admits("ada") {
		t.Error("a door that has confirmed lacks the model")
	}
	c.post("/models/roll-back", "model", "0").is(http.StatusOK)
	brokertest.Eventually(t, "the door has the earlier model", func() bool { return !s.doors[0].Admits("ada") })
}

func TestNamesStayText(t *testing.T) {
	const name = `=1+"><img src=x onerror=alert(1)>&id=/../{{.}}#%s`
	s := newSite(t, "front")
	c := s.operator(operators.Owner)
	pages := []reply{
		c.post("/schedule/save", "name", name, "periods", "Mon 08:00-09:00"),
		c.post("/group/save", "name", name, "scope", "all", "schedule", name),
		c.post("/new-person/save", "id", name, "name", name, "groups", name, "scope", "all", "consent", "yes", "note", name),
		c.post("/visitor/save", "revision", "0", "name", name, "host", name, "doors", "front", "valid_until", "2h"),
		c.post("/operators/add", "name", name, "role", "auditor"), c.post("/tokens/add", "name", name, "role", "auditor"),
		c.get("/people"), c.get("/visitors"), c.get("/audit"),
		c.get(c.get("/people").find(`href="(/person\?[^"]*)"`)), c.get(c.get("/groups").find(`href="(/group\?[^"]*)"`)),
		c.upload("/staff-list/upload", "a.csv", []byte("id,<img src=x>\n1,\""+strings.ReplaceAll(name, `"`, `""`)+"\"\n")),
	}
	for _, page := range pages {
		if strings.Contains(page.is(http.StatusOK, name).raw, "<img") {
			t.Errorf("%s has the name as markup", page.at)
		}
	}
	c.post(pages[2].sendTo("dismiss")).is(http.StatusConflict, "Dismiss "+name+"?")
	export := c.get("/audit.csv?action=person").is(http.StatusOK, "person.add")
	if strings.Contains(export.raw, `,"=1`) || !strings.HasPrefix(export.header.Get("Content-Disposition"), "attachment") {
		t.Errorf("a cell is a formula, or the file no attachment:\n%s", export.raw)
	}
}
