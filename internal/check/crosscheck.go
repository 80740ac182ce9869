package check

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/schemagate/schemagate/internal/finding"
	"github.com/schemagate/schemagate/internal/registry"
)

// refusal says that the registry will not take the candidate.
type refusal struct {
	// confirmed says that the server itself said so.
	confirmed bool
}

// crossCheck asks the server too, wherever the references exist already.
func (r *review) crossCheck(refused bool) error {
	g, item := r.gate, r.item
	if refused {
		r.refusal = &refusal{}
	}
	request, err := g.Request(item)
	if unpublishable, ok := errors.AsType[*UnpublishableError](err); ok {
		f := cannotPublish.At(r.place(), "", "%s", unpublishable.Reason)
		if unpublishable.advised {
			f.Fix = ""
		}
		r.report(f)
		return nil
	}
	if err != nil || g.options.Server == nil || item.Reconfigured || !request.Complete() {
		return err
	}
	normalize, err := g.Normalize(item)
	if err != nil {
		return err
	}
	answer, err := g.options.Server.Check(g.ctx, item.Subject, request.Schema, normalize)
	switch {
	case errors.Is(err, registry.ErrUnsupported), refused && registry.ClassOf(err) == registry.ServerCrash:
		return nil
	case err != nil:
		return err
	case answer.Invalid:
		r.RegistryAccepts = nil
		r.report(serverInvalid.At(r.place(), "", "the registry finds this schema invalid: %s", serverSays(answer.Messages)))
	case !answer.Compatible && refused:
		r.refusal.confirmed = true
	case !answer.Compatible:
		r.RegistryAccepts = new(false)
		r.report(serverRefuses.At(r.place(), "", "the server refuses this change although Confluent's rules accept it: %s", serverSays(answer.Messages)))
	case refused && r.RegistrySettings.CompatibilityGroup == "":
		r.refusal = nil
		r.report(serverAccepts.At(r.place(), "", "the server accepts this change although Confluent's rules refuse it; the findings stand unless they are waived"))
	}
	return nil
}

func serverSays(messages []string) string {
	messages = slices.DeleteFunc(slices.Clone(messages), func(message string) bool { return strings.HasPrefix(message, "{oldSchema:") })
	said := []rune(cmp.Or(strings.Join(messages, " "), "it gives no reason"))
	const most = 600
	if len(said) > most {
		return string(said[:most]) + "..."
	}
	return string(said)
}

// standByRefusal speaks up where waivers or severities hide that the release is going to fail.
func (r *review) standByRefusal() {
	stillFails := func(f finding.Finding) bool { return f.IsRefusal() && f.Severity == finding.Error && f.Waiver == nil }
	if r.refusal == nil || !r.touched || slices.ContainsFunc(r.Findings, stillFails) {
		return
	}
	f := refusedAnyway.At(r.place(), "", "the findings are waived or turned down, but the registry will refuse this change anyway at its level %s", r.standard.Enforced)
	if !r.refusal.confirmed {
		f.Severity = finding.Warning
	}
	r.Findings = append(r.Findings, f)
	r.gate.policy.Waive(r.item.Name, r.Findings[len(r.Findings)-1:])
}
