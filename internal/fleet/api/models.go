package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"veind/internal/fleet/manager"
	"veind/internal/fleet/operators"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/roster"
	"veind/internal/fleet/server"
	"veind/model"
)

func (a *API) routeModels() {
	route(a, "GET /models", operators.View, "List the models", func(ctx context.Context, _ *none) (list[manager.Model], error) {
		return listOf(a.manager.Models(ctx))
	})
	route(a, "POST /models", operators.ManageDoors, "Upload a model", a.uploadModel, creates,
		takesFile("A model file", manager.MaxModelSize), about("No door gets it before a rollout."))
	route(a, "GET /rollout", operators.View, "Get the rollout", func(context.Context, *none) (progress, error) { return a.progress(), nil },
		about("The latest since the server started."))
	route(a, "POST /rollout", operators.ManageDoors, "Start a rollout", a.startRollout,
		func(op *huma.Operation) { op.DefaultStatus = http.StatusAccepted }, about("To roll back, name an earlier model. It goes out with today's people."))
	action(a, "DELETE /rollout", operators.ManageDoors, "Stop the rollout", func(ctx context.Context, _ *none) error {
		return a.server.StopRollout(ctx)
	}, about("Doors that have been offered the model keep it."))
}

type uploadedModel struct {
	Number           uint64   `json:"number"`
	Hands            int      `json:"hands"`
	RowsWithoutHands []string `json:"people_without_hands"`
	HandsWithoutRows []string `json:"unlisted" doc:"They have a hand in the model, which opens no door until the site lists them."`
	LeftOut          []string `json:"left_out" doc:"Their hand in the model was erased or removed, and stays out."`
}

func (a *API) uploadModel(ctx context.Context, in *Confirm) (uploadedModel, error) {
	gallery, err := readFile(ctx, a, model.Read)
	if err != nil {
		return uploadedModel{}, err
	}
	made, err := a.manager.Release(ctx, releases.Draft{Model: gallery, Agreed: in.Confirm})
	return uploadedModel{made.Version, made.Hands, orEmpty(made.RowsWithoutHands), orEmpty(made.HandsWithoutRows), orEmpty(made.LeftOut)}, err
}

type progress struct {
	server.Rollout
	Error    string          `json:"error,omitempty" doc:"Why it ended early."`
	Widening []roster.Change `json:"widening,omitempty" doc:"Whom it might let in, if that stopped it. To go on, start it again with confirm."`
}

func (a *API) progress() progress {
	p := progress{Rollout: a.server.Rollout()}
	p.Canaries, p.Doors = orEmpty(p.Canaries), orEmpty(p.Doors)
	if widening, ok := errors.AsType[*releases.WideningError](p.Err); ok {
		p.Widening = widening.People
	}
	if p.Err != nil {
		p.Error = p.Err.Error()
	}
	return p
}

type rolloutInput struct {
	Confirm
	Body struct {
		Model       uint64   `json:"model" doc:"A model's number."`
		Canaries    []string `json:"canaries,omitempty" doc:"The doors that get it first."`
		CanaryCount int      `json:"canary_count,omitempty" minimum:"0" doc:"In place of their names, how many."`
		SoakSeconds int      `json:"soak_seconds,omitempty" minimum:"0" maximum:"86400" doc:"How long they must then stay well."`
	}
}

func (a *API) startRollout(ctx context.Context, in *rolloutInput) (progress, error) {
	err := a.server.RollOutModel(ctx, in.Body.Model, manager.Push{
		Canaries: in.Body.Canaries, CanaryCount: in.Body.CanaryCount,
		Soak: time.Duration(in.Body.SoakSeconds) * time.Second, Agreed: in.Confirm.Confirm,
	})
	return a.progress(), err
}
