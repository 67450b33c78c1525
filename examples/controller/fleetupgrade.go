package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/drydock/drydock/orchestration"
)

// FleetUpgrade asks for an image to be rolled out. It is cluster-scoped, and
// deploy/crd.yaml describes its fields.
type FleetUpgrade struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   FleetUpgradeSpec   `json:"spec"`
	Status FleetUpgradeStatus `json:"status,omitzero"`
}

// FleetUpgradeSpec is what is wanted.
type FleetUpgradeSpec struct {
	Deployment string `json:"deployment"`
	Container  string `json:"container"`
	Image      string `json:"image"`
	// Rollout stays raw, since one resource that cannot be decoded would keep
	// the controller from listing any.
	Rollout  runtime.RawExtension `json:"rollout"`
	Paused   bool                 `json:"paused,omitempty"`
	Approved []string             `json:"approved,omitempty"`
	Retry    int64                `json:"retry,omitempty"`
	Repaired []string             `json:"repaired,omitempty"`
}

// FleetUpgradeStatus is a copy of what the store knows, and how far the
// controller has got with the resource.
type FleetUpgradeStatus struct {
	Orchestration string                      `json:"orchestration,omitempty"`
	State         orchestration.State         `json:"state,omitempty"`
	Wave          string                      `json:"wave,omitempty"`
	Counts        map[orchestration.State]int `json:"counts,omitempty"`
	Failed        []Failure                   `json:"failed,omitempty"`
	Driver        *orchestration.Driver       `json:"driver,omitempty"`
	Retried       int64                       `json:"retried,omitempty"`
	Repaired      []string                    `json:"repaired,omitempty"`
	LastEvent     int64                       `json:"lastEvent,omitempty"`
	Conditions    []metav1.Condition          `json:"conditions,omitempty"`
}

// Failure is a namespace whose latest operation failed.
type Failure struct {
	Namespace string `json:"namespace"`
	Message   string `json:"message"`
}

// FleetUpgradeList is what the API server answers to a list.
type FleetUpgradeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []FleetUpgrade `json:"items"`
}

// rollout is the orchestration that u asks for. Its Supersedes and Reverts are still names.
func (u *FleetUpgrade) rollout() (orchestration.Spec, error) {
	var spec orchestration.Spec
	if err := spec.UnmarshalJSON(u.Spec.Rollout.Raw); err != nil {
		return spec, err
	}
	if spec.ID != "" || spec.Kind != "" || len(spec.Parameters) > 0 {
		return spec, fmt.Errorf("%w: the controller sets id, kind and parameters; leave them out", orchestration.ErrInvalid)
	}
	if spec.Verify == orchestration.VerifyAlways {
		return spec, fmt.Errorf("%w: verify: this controller has no verifier, so nothing would ever start", orchestration.ErrInvalid)
	}
	spec.ID = u.id()
	spec.Parameters = map[string]string{"deployment": u.Spec.Deployment, "container": u.Spec.Container, "image": u.Spec.Image}
	return spec, nil
}

func newScheme() *runtime.Scheme {
	s, version := runtime.NewScheme(), schema.GroupVersion{Group: "drydock.example.com", Version: "v1alpha1"}
	utilruntime.Must(scheme.AddToScheme(s))
	s.AddKnownTypes(version, &FleetUpgrade{}, &FleetUpgradeList{})
	metav1.AddToGroupVersion(s, version)
	return s
}

// DeepCopy returns a copy that shares nothing with u.
func (u *FleetUpgrade) DeepCopy() *FleetUpgrade {
	c := *u
	u.DeepCopyInto(&c.ObjectMeta)
	c.Spec.Rollout.Raw = bytes.Clone(u.Spec.Rollout.Raw)
	c.Spec.Approved = slices.Clone(u.Spec.Approved)
	c.Spec.Repaired = slices.Clone(u.Spec.Repaired)
	c.Status.Repaired = slices.Clone(u.Status.Repaired)
	if u.Status.Driver != nil {
		c.Status.Driver = new(*u.Status.Driver)
	}
	c.Status.Counts = maps.Clone(u.Status.Counts)
	c.Status.Failed = slices.Clone(u.Status.Failed)
	c.Status.Conditions = slices.Clone(u.Status.Conditions)
	return &c
}

// DeepCopyObject implements [runtime.Object].
func (u *FleetUpgrade) DeepCopyObject() runtime.Object { return u.DeepCopy() }

// DeepCopyObject implements [runtime.Object].
func (l *FleetUpgradeList) DeepCopyObject() runtime.Object {
	c := &FleetUpgradeList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		c.Items = append(c.Items, *l.Items[i].DeepCopy())
	}
	return c
}
