package protobuf

import (
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/schemagate/schemagate/internal/schema"
)

// The google/type and confluent files are text, because generated packages register themselves at start-up.
//
//go:embed builtin
var builtInTexts embed.FS

// builtIn is a file that the registry supplies.
type builtIn struct {
	// descriptor is set for the files that come with the Protobuf runtime.
	descriptor protoreflect.FileDescriptor
	load       func() *unit
}

// builtIns lists them by import path. Each is parsed when it is first needed.
var builtIns = sync.OnceValue(func() map[string]builtIn {
	files := map[string]builtIn{}
	add := func(path string, descriptor protoreflect.FileDescriptor) {
		files[path] = builtIn{descriptor, sync.OnceValue(func() *unit { return loadBuiltIn(path, descriptor) })}
	}
	for _, descriptor := range []protoreflect.FileDescriptor{
		anypb.File_google_protobuf_any_proto, apipb.File_google_protobuf_api_proto,
		descriptorpb.File_google_protobuf_descriptor_proto, durationpb.File_google_protobuf_duration_proto,
		emptypb.File_google_protobuf_empty_proto, fieldmaskpb.File_google_protobuf_field_mask_proto,
		sourcecontextpb.File_google_protobuf_source_context_proto, structpb.File_google_protobuf_struct_proto,
		timestamppb.File_google_protobuf_timestamp_proto, typepb.File_google_protobuf_type_proto,
		wrapperspb.File_google_protobuf_wrappers_proto,
	} {
		add(descriptor.Path(), descriptor)
	}
	for _, pattern := range []string{"builtin/*/*.proto", "builtin/*/type/*.proto"} {
		paths, _ := fs.Glob(builtInTexts, pattern)
		for _, path := range paths {
			add(strings.TrimPrefix(path, "builtin/"), nil)
		}
	}
	return files
})

func isBuiltIn(path string) bool {
	_, found := builtIns()[path]
	return found
}

func loadBuiltIn(path string, descriptor protoreflect.FileDescriptor) *unit {
	var doc *document
	var content []byte
	var err error
	if descriptor != nil {
		doc, err = parseDescriptor(protodesc.ToFileDescriptorProto(descriptor))
	} else if content, err = builtInTexts.ReadFile("builtin/" + path); err == nil {
		doc, err = parseText(string(content))
	}
	if err != nil {
		panic(fmt.Sprintf("built-in %s: %v", path, err))
	}
	doc.builtIn = true
	return &unit{name: path, doc: doc, file: &schema.File{Path: path, Text: &schema.Text{Content: string(content)}, Document: doc}}
}

// builtInTypes maps the full name of every built-in type to its file.
var builtInTypes = sync.OnceValue(func() map[string]*unit {
	types := map[string]*unit{}
	for _, path := range slices.Sorted(maps.Keys(builtIns())) {
		file := builtIns()[path].load()
		for name := range file.doc.types {
			types[name] = file
		}
	}
	return types
})
