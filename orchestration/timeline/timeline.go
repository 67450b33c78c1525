// Package timeline draws an orchestration as one HTML page: when it finishes,
// its progress over time, lanes with windows, freezes, waves, soaks and
// operations, whom its deadline forces, and who is waiting and why.
//
// [Write] takes an [orchestration.View], from [orchestration.Preview] for a spec
// or from [orchestration.Manager.View] for a live orchestration.
// [WriteJoint] draws several that are forecast together.
//
// The page has no script and loads nothing, so it can be mailed, attached to a
// change request or served as it is. It follows the reader's light or dark
// scheme, and tells nothing by colour alone. A small fleet gets a lane for each
// runtime. A large one is grouped by wave and schedule, and long lists and texts
// are cut short, which keeps the page under 1 MB. Its markup is for people, and
// may change in any release.
//
// Past 36 runtimes, a lane stands for a schedule within a wave, or for a rule and a
// zone if there are too many schedules. The page names the first 15 runtimes that
// wait for each reason, and lists the 300 operations around the present. Times are
// in the runtimes' zone if they all have the same, and otherwise in UTC.
package timeline

import (
	"bytes"
	"context"
	_ "embed" // for the page's template and style
	"errors"
	"fmt"
	"html/template"
	"io"
	"sync"

	"github.com/drydock/drydock/orchestration"
)

// Options says which forecast a page shows. The zero Options is the plain one.
type Options struct {
	// WhatIf is what the forecast assumes. The page says so.
	WhatIf orchestration.WhatIf
	// Forecast, if the caller has it already, saves making it again. It must be
	// the view's own, under WhatIf.
	Forecast *orchestration.Forecast
	// Advice, if set, is shown with the forecast.
	Advice *orchestration.Advice
}

// Write writes the page for a view. The same view gives the same bytes.
//
// An orchestration that cannot be forecast, as it has no estimate or no
// operations yet, gets a page that shows what is known and says what is missing.
// A WhatIf that cannot be answered is an error, and then nothing is written.
func Write(ctx context.Context, w io.Writer, view *orchestration.View, options Options) error {
	if view == nil {
		return fmt.Errorf("%w: a timeline needs a view", orchestration.ErrInvalid)
	}
	forecast, unknown := options.Forecast, error(nil)
	if forecast == nil {
		switch f, err := view.Forecast(ctx, options.WhatIf); {
		case err == nil:
			forecast = &f
		case assumptions(options.WhatIf) == "" && (errors.Is(err, orchestration.ErrInvalid) || errors.Is(err, orchestration.ErrState)):
			unknown = err
		default:
			return err
		}
	}
	c, err := readCourse(ctx, view, forecast)
	if err != nil {
		return err
	}
	c.advice = options.Advice
	return render(w, newPage(c, options.WhatIf, unknown))
}

func render(w io.Writer, p page) error {
	var html bytes.Buffer
	if err := layout().Execute(&html, p); err != nil {
		return fmt.Errorf("drawing the timeline: %w", err)
	}
	if _, err := html.WriteTo(w); err != nil {
		return fmt.Errorf("writing the timeline: %w", err)
	}
	return nil
}

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
)

var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"number": number,
	}).Parse(markup))
})
