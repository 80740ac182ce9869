package sample

import (
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// MaxSteps bounds one assertion on one message.
const MaxSteps = 1_000_000

// bytesPerStep is how much text an operation handles for the price of one step.
const bytesPerStep = 10

// metering bounds both the number of operations and the size of what they handle.
// Without types, cel-go alone would count an operation on values of any size as one step.
func (a *Assertion) metering() []interpreter.PlannerOption {
	tracker := func() (*cost.Tracker, error) {
		return cost.NewTracker(bySize{}, cost.TrackerLimit(MaxSteps), cost.TrackerLimitExceededHandler(giveUp))
	}
	return []interpreter.PlannerOption{
		interpreter.CostObserver(interpreter.CostTrackerFactory(tracker)),
		interpreter.CustomDecoratorV2(func(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
			if literal, ok := node.(interpreter.InterpretableConstructor); ok {
				return meteredLiteral{literal, &a.spent}, nil
			}
			return node, nil
		}),
	}
}

func giveUp() { panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded}) }

type bySize struct{}

func (bySize) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	steps := 1
	for i, arg := range args {
		_, isList := arg.(traits.Lister)
		switch {
		case function == overloads.Size && isList, function == operators.Add && isList && i == 0: // neither is walked
		case function == overloads.Matches:
			steps *= weight(arg, MaxSteps)
		default:
			steps += weight(arg, MaxSteps) - 1
		}
	}
	return new(uint64(steps))
}

// meteredLiteral charges for a list or map, which can double in size at each level that it is nested.
type meteredLiteral struct {
	interpreter.InterpretableConstructor
	spent *int
}

func (m meteredLiteral) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := m.InterpretableConstructor.Exec(frame)
	if *m.spent += weight(value, MaxSteps); *m.spent > MaxSteps {
		giveUp()
	}
	return value
}

// weight counts what a value holds, and stops soon after the limit.
func weight(value ref.Val, limit int) int {
	total := 1
	switch value := value.(type) {
	case types.String:
		total += len(value) / bytesPerStep
	case types.Bytes:
		total += len(value) / bytesPerStep
	case container:
		_, isList := value.(traits.Lister)
		for items := value.Iterator(); total <= limit && items.HasNext() == types.True; {
			item := items.Next()
			if total += weight(item, limit-total); !isList {
				total += weight(value.Get(item), limit-total)
			}
		}
	}
	return total
}
