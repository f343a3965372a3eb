// Package page writes a report as one HTML file that needs no network.
package page

import (
	"errors"
	"io"

	"github.com/hpc-iotrace/iotrace/internal/analysis"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// Page is an analysis.Observer that gathers what the charts need.
type Page struct{}

// New returns a Page that has seen no events.
func New() *Page { return &Page{} }

// Begin implements analysis.Observer.
func (p *Page) Begin([]*tracelog.Header, int64, int64) {}

// Events implements analysis.Observer.
func (p *Page) Events(int, []tracelog.Event) {}

// EndLog implements analysis.Observer.
func (p *Page) EndLog(int, *analysis.Task, []tracelog.Total) {}

// Finish implements analysis.Observer.
func (p *Page) Finish(*analysis.Summary) {}

// Write writes the page.
func (p *Page) Write(io.Writer, *analysis.Summary) error {
	return errors.New("the HTML report is not built yet")
}
