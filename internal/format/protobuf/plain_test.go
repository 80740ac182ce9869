package protobuf

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// everyPlainConstruct has spaces between all tokens, so that they can be swapped.
const everyPlainConstruct = `syntax = "proto3" ; package shop.v1 ; import "a/b.proto" ; import public "c.proto" ; option go_package = "é" ;
// A comment.
message Order { option deprecated = true ; /* another */
  string id = 1 ; repeated .shop.Line lines = 2 [ deprecated = true , ( my.unit ) = "ms" , limit = 7 ] ;
  optional a.B message = 3 ; /* trailing */ required bytes raw = 10 [ default = "x y" ] ;
  map < string , Line > by_name = 4 ; oneof paid { int32 cash = 5 ; Card card = 6 ; }
  reserved 7 , 8 to 9 , 20 to max ; reserved "old" , "older" ; message Line { } enum Kind { A = 0 ; } }
enum Status { option allow_alias = true ; OPEN = 0 [ deprecated = false ] ; reserved 2 to 3 , 5 to max ; }`

// agree fails unless the plain parser gives up or yields the document that protocompile does.
func agree(t *testing.T, content string) (plain bool) {
	got := parsePlain(content)
	if got == nil {
		return false
	}
	if want, err := parseInFull(content); !reflect.DeepEqual(got, want) {
		t.Fatalf("the parsers differ (error: %v) on:\n%s", err, content)
	}
	return true
}

func TestThePlainParserAgreesWithProtocompile(t *testing.T) {
	if !agree(t, everyPlainConstruct) {
		t.Fatal("the plain parser gave up")
	}
	tokens := strings.Split(everyPlainConstruct, " ")
	others := slices.Concat(slices.Compact(slices.Sorted(slices.Values(tokens))), strings.Fields(`
		edition weak public inf nan double float bool group extensions max extend service rpc stream returns
		0 010 0x1F 1.5 1e3 -1 1_0 2147483648 a. a..b .a _ a-b map.A option.a stream.A 'a' "a\"b" "" " / /* */ /*/ // : + "proto2"`), []string{"", "\n", "\r", "\x00", "\xff"})
	// Each token is replaced in turn, by a seeded choice of the others, and is joined to them.
	random, plain := rand.New(rand.NewPCG(1, 2)), 0
	for i, token := range tokens {
		for range 20 {
			other := others[random.IntN(len(others))]
			for _, changed := range []string{other, other + " " + token, token + other} {
				if agree(t, strings.Join(slices.Concat(tokens[:i], []string{changed}, tokens[i+1:]), " ")) {
					plain++
				}
			}
		}
	}
	if plain < 1000 {
		t.Errorf("only %d texts were plain", plain)
	}
}

func FuzzPlainParser(f *testing.F) {
	f.Add(everyPlainConstruct)
	f.Add(p2 + order("optional int32 a=1;") + status)
	f.Fuzz(func(t *testing.T, content string) {
		if checkNesting(content) == nil {
			agree(t, content)
		}
	})
}
