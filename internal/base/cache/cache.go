// Package cache keeps the results of slow, exact computations on disk, so that shards and repeated
// commands make each only once. It never changes an answer: whatever it cannot read or write is computed.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"github.com/gofrs/flock"
)

// folder is where the entries are, or "" while the cache is off.
var folder string

// program tells this build from any other, whose answers may differ.
var program string

// worthKeeping is the least time that a kept result has taken. It is a variable for the tests.
var worthKeeping = 300 * time.Millisecond

// patience bounds the wait for another process's result, since that process may have been suspended.
const patience = 5 * time.Minute

// Enable turns the cache on, in the folder that REWARDLAB_CACHE names or else in the user's own,
// unless that variable is "off". Call it before any work begins.
func Enable() {
	chosen := os.Getenv("REWARDLAB_CACHE")
	if user, err := os.UserCacheDir(); chosen == "" && err == nil {
		chosen = filepath.Join(user, "rewardlab")
	}
	path, _ := os.Executable() // Without one, Stat fails.
	file, err := os.Stat(path)
	if chosen == "" || chosen == "off" || err != nil {
		folder = ""
		return
	}
	folder = filepath.Join(chosen, "solved")
	program = fmt.Sprint(file.Size(), file.ModTime().UnixNano())
}

// Fill fills some tables from the cache, or else calls compute to fill them. The key must say all
// that they depend on, beside the program.
func Fill(key string, compute func() error, tables ...[]byte) error {
	load := func(path string) bool { return readEntry(path, tables) == nil }
	return once(key, load, func() ([][]byte, error) { return tables, compute() })
}

// Value is [Fill] for a result that JSON keeps whole.
func Value[T any](key string, compute func() (T, error)) (result T, err error) {
	load := func(path string) bool {
		text, err := readWholeEntry(path)
		return err == nil && json.Unmarshal(text, &result) == nil
	}
	err = once(key, load, func() ([][]byte, error) {
		result, err = compute()
		text, _ := json.Marshal(result) // What cannot be written is kept as nothing, which never loads.
		return [][]byte{text}, err
	})
	return result, err
}

// BytesOf returns the memory of some numbers, and no copy.
func BytesOf(numbers []float64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), 8*len(numbers))
}

// once has one process at a time look for an entry, and compute it if it is not there.
func once(key string, load func(path string) bool, compute func() ([][]byte, error)) error {
	if folder == "" || os.MkdirAll(folder, 0o700) != nil {
		_, err := compute()
		return err
	}
	name := fmt.Sprintf("%.16x", sha256.Sum256([]byte(program+" "+key)))
	path := filepath.Join(folder, name+entrySuffix)

	// Entries share 256 locks, so that those need no clearing away.
	lock := flock.New(filepath.Join(folder, name[:2]+".lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR))
	waiting, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, _ = lock.TryLockContext(waiting, 20*time.Millisecond) // Without the lock, work may be done twice.
	defer func() { _ = lock.Unlock() }()

	if load(path) {
		_ = os.Chtimes(path, time.Now(), time.Now()) // This only puts off its eviction.
		return nil
	}
	began := time.Now()
	tables, err := compute()
	if err == nil && time.Since(began) >= worthKeeping {
		_ = writeEntry(path, tables) // The result is in hand either way.
	}
	return err
}
