package toolchain

import (
	"reflect"
	"testing"
)

// Compiles that share a precompiled header each add to its inputs, at the same time.
func TestACloneSharesNoList(t *testing.T) {
	eachList := func(pre *Preprocessed, visit func(name string, list reflect.Value)) {
		whole := reflect.ValueOf(pre).Elem()
		for _, field := range reflect.VisibleFields(whole.Type()) {
			if field.Type.Kind() == reflect.Slice {
				visit(field.Name, whole.FieldByIndex(field.Index))
			}
		}
	}
	var base Preprocessed
	eachList(&base, func(_ string, list reflect.Value) { list.Set(reflect.MakeSlice(list.Type(), 1, 2)) })
	eachList(base.Clone(), func(name string, list reflect.Value) {
		if list.Len() != 1 || list.Pointer() == reflect.ValueOf(base).FieldByName(name).Pointer() {
			t.Errorf("%s is not a copy", name)
		}
	})
}
