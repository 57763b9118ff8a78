package main

import (
	"context"
	"fmt"

	"veind/internal/cli"
	"veind/internal/cli/progress"
	"veind/model"
	"veind/model/learn"
)

type addCmd struct {
	enrolment
	modelFlag
}

func (c *addCmd) Run(ctx context.Context) error {
	gallery, err := model.Load(c.Model)
	if err != nil {
		return err
	}
	bar := progress.New("Reading", 1)
	defer bar.Close()
	hands, err := c.read(ctx, gallery.Settings(), bar)
	if err != nil {
		return err
	}
	bar.Start("Enrolling", len(hands))
	before := gallery.Len()
	duplicates, err := learn.Enrol(ctx, gallery, hands, bar.Set)
	if err != nil {
		return err
	}
	bar.Close()
	if err := c.judge(duplicates); err != nil {
		return err
	}
	if err := gallery.Save(c.Model); err != nil {
		return err
	}
	added := gallery.Len() - before
	fmt.Printf("Added %s and replaced %d. %s\n",
		cli.Count(added, "hand", "hands"), len(hands)-len(duplicates)-added, describeModel(c.Model, gallery))
	return nil
}
