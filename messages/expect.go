package messages

import "google.golang.org/protobuf/proto"

// Expect gives the outcome of a call the type that its request promises.
func Expect[Reply proto.Message](reply proto.Message, err error) (Reply, error) {
	typed, ok := reply.(Reply)
	if !ok && err == nil {
		err = Internal.Errorf("the answer is a %T where a %T belongs", reply, typed)
	}
	return typed, err
}
