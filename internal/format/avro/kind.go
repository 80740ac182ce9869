package avro

type kind uint8

const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	floatKind
	doubleKind
	bytesKind
	stringKind
	recordKind
	enumKind
	fixedKind
	arrayKind
	mapKind
	unionKind
	referenceKind // a use of a name, before linking
	brokenKind    // stands in for a type whose fault is reported
)

var kindNames = [...]string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string",
	"record", "enum", "fixed", "array", "map", "union", "reference", "invalid type",
}

func (k kind) String() string { return kindNames[k] }

func (k kind) named() bool { return k == recordKind || k == enumKind || k == fixedKind }

func (k kind) integral() bool { return k == intKind || k == longKind }

func (k kind) floating() bool { return k == floatKind || k == doubleKind }

func primitiveKind(name string) (kind, bool) {
	for k := nullKind; k <= stringKind; k++ {
		if kindNames[k] == name {
			return k, true
		}
	}
	return brokenKind, false
}

func promotes(from, to kind) bool {
	switch from {
	case intKind, longKind, floatKind:
		return to > from && to <= doubleKind
	case stringKind:
		return to == bytesKind
	case bytesKind:
		return to == stringKind
	}
	return false
}

func bitsOf(number kind) int {
	if number == intKind || number == floatKind {
		return 32
	}
	return 64
}
