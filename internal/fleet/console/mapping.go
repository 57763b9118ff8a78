package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/sheet"
)

// The choices for a department and a status. No group can have a comma in its name.
const (
	noGroup       = ","
	stays, leaves = "stays", "leaves"
)

type columnsView struct {
	*request
	Name string
	// Trouble is why the file cannot be imported with the saved mapping.
	Trouble                        string
	Columns, Departments, Statuses []field
	Mapping                        sheet.Mapping
}

func (c *Console) showColumns(r *request) error {
	list, listErr := c.staffLists.get(r, r.Query.Get("file"))
	mapping, mappingErr := c.manager.Mapping(r.ctx)
	defined, rulesErr := c.rules(r)
	if err := cmp.Or(listErr, mappingErr, rulesErr); err != nil {
		return err
	}
	columns, err := sheet.Columns(bytes.NewReader(list.content), mapping)
	if err != nil {
		return access.InField("file", err)
	}
	view := columnsView{request: r, Name: list.name, Mapping: mapping}
	_, _, err = c.compare(r)
	if unknown, ok := errors.AsType[*sheet.UnknownColumnError](err); ok {
		view.Trouble = fmt.Sprintf("The column “%s” is new to this site.", unknown.Heading)
	} else if err != nil {
		view.Trouble = sentence(err.Error())
	}
	f := r.Form("save")
	for _, column := range columns {
		view.Columns = append(view.Columns, columnField(f, column))
		for _, value := range column.Values {
			switch column.Field {
			case sheet.Department:
				view.Departments = append(view.Departments, departmentField(f, mapping, value, defined.GroupNames))
			case sheet.Status:
				view.Statuses = append(view.Statuses, statusField(f, mapping, value))
			}
		}
	}
	return r.render("staff-columns", "Staff list", view)
}

func columnField(f form, column sheet.Column) field {
	const samples = 3
	options := pairs("", "Choose…", string(sheet.ID), "ID")
	for _, meaning := range sheet.Fields()[1:] {
		options = append(options, option{Value: string(meaning), Label: words(meaning)})
	}
	result := f.Choice("column:"+column.Heading, column.Heading, string(column.Field), options)
	result.Hint = strings.Join(column.Values[:min(samples, len(column.Values))], ", ")
	return result
}

func departmentField(f form, mapping sheet.Mapping, department string, groups []string) field {
	saved := ""
	if mapped, ok := mapping.GroupsOf(department); ok {
		saved = cmp.Or(strings.Join(mapped, ", "), noGroup)
	} else if slices.ContainsFunc(groups, func(group string) bool { return strings.EqualFold(group, department) }) {
		saved = department
	}
	return f.Choice("department:"+department, department, saved, orNone("Choose…", append(optionsOf(groups), pairs(noGroup, "No door")...)))
}

func statusField(f form, mapping sheet.Mapping, status string) field {
	saved := ""
	if keeps, known := mapping.KeepsAccess(status); keeps {
		saved = stays
	} else if known {
		saved = leaves
	}
	return f.Choice("status:"+status, status, saved, pairs("", "Choose…", stays, "Keeps access", leaves, "Has left"))
}

func (c *Console) saveColumns(r *request) error {
	chosen := sheet.Mapping{
		Columns: map[string]sheet.Field{}, Departments: map[string][]string{}, Statuses: map[string]bool{}, Dates: access.DateOrder(r.value("dates")),
	}
	for name := range r.posted.values {
		kind, key, _ := strings.Cut(name, ":")
		switch value := r.value(name); {
		case value == "" && kind == "column" && r.ticked("ignore"):
			chosen.Columns[key] = sheet.Ignore
		case value == "":
		case kind == "column":
			chosen.Columns[key] = sheet.Field(value)
		case kind == "department":
			chosen.Departments[key] = append([]string{}, commaList(value)...)
		case kind == "status":
			chosen.Statuses[key] = value == stays
		}
	}
	saved, err := c.manager.Mapping(r.ctx)
	if err := cmp.Or(err, r.checkUnchanged(saved)); err != nil {
		return err
	}
	if err := c.manager.SaveMapping(r.ctx, saved.With(chosen)); err != nil {
		return err
	}
	return r.redirect(r.At("/staff-changes"))
}
