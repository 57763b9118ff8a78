package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/operators"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/rollout"
	"veind/internal/fleet/server"
	"veind/model"
)

func (c *Console) routeModels() {
	p := c.page("/models", operators.View, c.showModels)
	p.post("upload", operators.ManageDoors, c.uploadModel)
	p.form("agree", operators.ManageDoors, c.agreeToModel)
	p.form("roll-out", operators.ManageDoors, c.rollOut)
	p.form("roll-back", operators.ManageDoors, c.rollOut)
	p.form("stop", operators.ManageDoors, func(r *request) error {
		if err := c.server.StopRollout(r.ctx); err != nil {
			return err
		}
		return r.redirect(r.Here())
	})
}

type modelsView struct {
	*request
	Models  []manager.Model
	Options []option
	Doors   []string
	MaxSize int
	Rollout server.Rollout
	// Failure is why the rollout has stopped, and Widens says that agreeing would let it go on.
	Failure string
	Widens  bool
}

// ModelName returns what the pages call a model.
func (modelsView) ModelName(number uint64) string {
	if number == 0 {
		return "Built-in model"
	}
	return fmt.Sprint("Model ", number)
}

func (c *Console) showModels(r *request) error {
	models, err := c.manager.Models(r.ctx)
	if err != nil {
		return err
	}
	view := modelsView{request: r, Models: models, Doors: c.manager.Link().DoorNames(), MaxSize: manager.MaxModelSize, Rollout: c.server.Rollout()}
	for _, m := range models {
		view.Options = append(view.Options, option{Value: strconv.FormatUint(m.Number, 10), Label: view.ModelName(m.Number)})
	}
	switch err := view.Rollout.Err; {
	case errors.Is(err, context.Canceled):
		view.Failure = "It was stopped. Doors that were offered the model keep it, until you roll back."
	case errors.Is(err, rollout.ErrCanaries):
		view.Failure = sentence(err.Error()) + " Any canary that took it keeps it, until you roll back."
	case err != nil:
		view.Failure = sentence(err.Error())
		_, view.Widens = errors.AsType[*releases.WideningError](err)
	}
	return r.render("models", "Models", view)
}

func (c *Console) uploadModel(r *request) error {
	var gallery *model.Gallery
	err := r.upload(manager.MaxModelSize, func(_ string, file io.Reader) (err error) {
		gallery, err = model.Read(file)
		return err
	})
	if err != nil {
		return err
	}
	err = c.releaseModel(r, gallery, false)
	if asQuestion(err) != nil {
		r.posted = form{name: "agree", values: url.Values{"upload": {c.models.put(r, gallery)}}}
		return err
	}
	return access.InField("file", err)
}

func (c *Console) agreeToModel(r *request) error {
	gallery, err := c.models.get(r, r.value("upload"))
	if err != nil {
		return err
	}
	c.models.drop(r.value("upload"))
	return c.releaseModel(r, gallery, r.confirmed())
}

func (c *Console) releaseModel(r *request, gallery *model.Gallery, agreed bool) error {
	made, err := c.manager.Release(r.ctx, releases.Draft{Model: gallery, Agreed: agreed})
	if err != nil {
		return err
	}
	n := notice{Text: fmt.Sprintf("Model %d is uploaded, with %s. No door has it until you roll it out.", made.Version, count(made.Hands, "hand", "hands"))}
	note := func(what string, ids []string) {
		const most = 20
		if len(ids) > 0 {
			n.List = append(n.List, fmt.Sprintf("%s (%s): %s", what, grouped(len(ids)), strings.Join(ids[:min(most, len(ids))], ", ")))
		}
	}
	note("People with no hand in it", made.RowsWithoutHands)
	note("Hands of nobody listed, which open no door", made.HandsWithoutRows)
	note("Erased or removed hands, which are left out", made.LeftOut)
	return r.tell(r.Here(), n)
}

// rollOut takes a model to every door, be it newer or older than theirs.
func (c *Console) rollOut(r *request) error {
	number, modelErr := r.number("model")
	soak, soakErr := time.ParseDuration(cmp.Or(r.value("soak"), "0"))
	if err := cmp.Or(modelErr, access.InField("soak", soakErr)); err != nil {
		return err
	}
	push := manager.Push{Canaries: r.posted.values["canaries"], Soak: soak, Agreed: r.confirmed() || r.ticked("agreed")}
	if err := c.server.RollOutModel(r.ctx, uint64(number), push); err != nil {
		return err
	}
	return r.redirect(r.Here())
}
