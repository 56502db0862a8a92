package ide

import "context"

// Sighting is what is known of an IDE without dialling it.
type Sighting struct {
	Name      string
	Port      int
	Connected bool
	// Problem is why it was last left alone, if it still is.
	Problem error
}

// Sightings lists the IDEs that match the workspace, the best first, or says why there are none. It dials none.
func (h *Handler) Sightings(ctx context.Context) (all []Sighting, err error) {
	p, err := h.locate(ctx)
	if err != nil {
		return nil, err
	}
	found, err := h.service.find(ctx, p)
	for _, m := range serving(found) {
		now := m.now()
		all = append(all, Sighting{Name: m.name, Port: m.port, Connected: now.abilities != nil, Problem: now.absence})
	}
	if err == nil && all == nil {
		err = errNoMatch(p)
	}
	return all, err
}
