package deployment

import "time"

// State says how far a deployment or one of its resources has come.
type State string

const (
	// Pending is a resource for which the deployer has given no answer yet, or
	// whose drift is being repaired. It may exist all the same, from an earlier
	// manifest or an interrupted call. A deployment is never pending.
	Pending State = "Pending"
	// Deploying means that a change, which may be a removal, is under way or
	// was interrupted.
	Deploying State = "Deploying"
	// Deployed means that it is as its manifest says.
	Deployed State = "Deployed"
	// Failed means that the deployer returned an error.
	Failed State = "Failed"
	// Deleted means that it is gone.
	Deleted State = "Deleted"
)

// Deployment is a name and the state of its latest change.
type Deployment struct {
	// Name is up to 255 bytes of UTF-8 without control characters.
	Name  string `json:"name"`
	State State  `json:"state"`
	// Manifest is the number of its latest manifest.
	Manifest int `json:"manifest"`
	// Deleting says that the latest change is a delete that has not finished.
	Deleting bool `json:"deleting,omitempty"`
	// Message says which resource failed or is awaited, and why.
	Message string `json:"message,omitempty"`
	// After is when to call [Manager.Resume]. It is positive while the state is
	// Deploying, and zero otherwise.
	After time.Duration `json:"after,omitempty"`
	// CreatedAt is when it was created, or created again after a delete.
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// Input is what a deployment is made from.
type Input struct {
	// Template is the name by which the expander knows the template. It has no
	// bearing on the deployment's name.
	Template   string     `json:"template,omitempty"`
	Properties Properties `json:"properties,omitempty"`
}

// Resource is one thing that a deployer makes. Within a deployment, its type
// and name identify it.
type Resource struct {
	Type       string     `json:"type"`
	Name       string     `json:"name"`
	Properties Properties `json:"properties,omitempty"`
	// State and Message are the deployer's last answer. They are set only in a
	// [Manifest].
	State   State  `json:"state,omitempty"`
	Message string `json:"message,omitempty"`
}

// identity tells the resources of one deployment apart.
type identity struct{ typ, name string }

func (r Resource) identity() identity { return identity{r.Type, r.Name} }

// Manifest is one change of a deployment. That of a delete has no input, no
// resources and no layout.
type Manifest struct {
	// Number counts from 1, and goes on when a deleted name is created again.
	Number    int       `json:"number"`
	CreatedAt time.Time `json:"createdAt"`
	Input     Input     `json:"input,omitzero"`
	Expansion
	// Removed are the earlier resources that this change removes, in the order
	// of their removal.
	Removed []Resource `json:"removed,omitempty"`
	// RollbackOf is the number of the manifest that this one restores, or zero.
	RollbackOf int `json:"rollbackOf,omitempty"`
}

// steps is how many resources the change applies and removes.
func (m *Manifest) steps() int { return len(m.Resources) + len(m.Removed) }

// step returns the resource of a step, and its state once the step is done.
func (m *Manifest) step(i int) (*Resource, State) {
	if i < len(m.Resources) {
		return &m.Resources[i], Deployed
	}
	return &m.Removed[i-len(m.Resources)], Deleted
}

// next returns the first step from i on that is not done, or m.steps().
func (m *Manifest) next(i int) int {
	for ; i < m.steps(); i++ {
		if r, goal := m.step(i); r.State != goal {
			break
		}
	}
	return i
}

// standing returns every resource that may exist, in the order of removal.
func (m *Manifest) standing() []Resource {
	var all []Resource
	for i := len(m.Resources) - 1; i >= 0; i-- {
		all = append(all, m.Resources[i])
	}
	for _, r := range m.Removed {
		if r.State != Deleted {
			all = append(all, r)
		}
	}
	return all
}

// lacking returns what may exist of m and is not among the resources.
func (m *Manifest) lacking(resources []Resource) []Resource {
	kept := make(map[identity]bool, len(resources))
	for _, r := range resources {
		kept[r.identity()] = true
	}
	var lacking []Resource
	for _, r := range m.standing() {
		if !kept[r.identity()] {
			lacking = append(lacking, Resource{Type: r.Type, Name: r.Name, Properties: r.Properties})
		}
	}
	return lacking
}
