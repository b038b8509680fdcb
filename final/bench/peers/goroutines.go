// Go's side of each comparison: `goroutines case [size [workers]]` prints one number.
// The counts are those of bench.h.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"sort"
	"strconv"
	"sync"
	"time"
)

const (
	switches     = 10_000_000
	spawns       = 2_000_000
	roundTrips   = 1_000_000
	messages     = 4_000_000
	timerChanges = 2_000_000
	sleeps       = 201
	sleepLength  = 100 * time.Microsecond
)

func nsEach(count int, work func()) float64 {
	start := time.Now()
	work()
	return float64(time.Since(start)) / float64(count)
}

func runAll(count int, body func(index int)) {
	var all sync.WaitGroup
	all.Add(count)
	for i := 0; i < count; i++ {
		go func(index int) {
			body(index)
			all.Done()
		}(i)
	}
	all.Wait()
}

func yield(size int) float64 {
	return nsEach(switches, func() {
		runAll(size, func(int) {
			for turns := switches / size; turns > 0; turns-- {
				runtime.Gosched()
			}
		})
	})
}

// One function value serves every goroutine, so spawning allocates nothing.
func spawn(size int) float64 {
	var wave sync.WaitGroup
	finish := wave.Done
	return nsEach(spawns, func() {
		for waves := spawns / size; waves > 0; waves-- {
			wave.Add(size)
			for i := 0; i < size; i++ {
				go finish()
			}
			wave.Wait()
		}
	})
}

func grow(parent chan int, first, leaves int) {
	sum := first
	if leaves > 1 {
		sums := make(chan int, 10)
		for i := 0; i < 10; i++ {
			go grow(sums, first+i*(leaves/10), leaves/10)
		}
		sum = 0
		for i := 0; i < 10; i++ {
			sum += <-sums
		}
	}
	parent <- sum
}

func skynet(size int) float64 {
	return nsEach(1_000_000, func() {
		root := make(chan int, 1)
		go grow(root, 0, size)
		if <-root != size*(size-1)/2 {
			log.Fatal("wrong sum")
		}
	})
}

func roundTrip(int) float64 {
	ping, pong := make(chan int), make(chan int)
	return nsEach(roundTrips, func() {
		runAll(2, func(side int) {
			for i := 0; i < roundTrips; i++ {
				if side == 1 {
					pong <- <-ping
				} else {
					ping <- 0
					<-pong
				}
			}
		})
	})
}

func stream(size int) float64 {
	values := make(chan int, 128)
	return nsEach(messages, func() {
		runAll(size, func(index int) {
			for left := messages / (size / 2); left > 0; left-- {
				if index%2 == 1 {
					<-values
				} else {
					values <- 0
				}
			}
		})
	})
}

func mutex(size int) float64 {
	var guard sync.Mutex
	guarded := 0
	return nsEach(messages, func() {
		runAll(size, func(int) {
			for left := messages / size; left > 0; left-- {
				guard.Lock()
				guarded++
				guard.Unlock()
			}
		})
	})
}

var randomState uint64 = 1

func nextRandom() int {
	randomState = randomState*6364136223846793005 + 1442695040888963407
	return int(randomState >> 33)
}

func randomTimeout() time.Duration {
	return time.Duration(10_000+nextRandom()%60_000) * time.Millisecond
}

func timers(size int) float64 {
	all := make([]*time.Timer, size)
	neverCalled := func() { log.Fatal("a timer fired") }
	for i := range all {
		all[i] = time.AfterFunc(randomTimeout(), neverCalled)
	}
	return nsEach(timerChanges, func() {
		for i := 0; i < timerChanges; i++ {
			timer := all[nextRandom()%size]
			timer.Stop()
			timer.Reset(randomTimeout())
		}
	})
}

func lateness(int) float64 {
	late := make([]float64, sleeps)
	for i := range late {
		late[i] = nsEach(1000, func() { time.Sleep(sleepLength) }) - float64(sleepLength.Microseconds())
	}
	sort.Float64s(late)
	return late[sleeps/2]
}

func argument(index, otherwise int) int {
	if index >= len(os.Args) {
		return otherwise
	}
	value, err := strconv.Atoi(os.Args[index])
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	cases := map[string]func(int) float64{
		"yield": yield, "spawn": spawn, "skynet": skynet, "round-trip": roundTrip,
		"stream": stream, "mutex": mutex, "timers": timers, "lateness": lateness,
	}
	if len(os.Args) < 2 || cases[os.Args[1]] == nil {
		log.Fatal("usage: goroutines CASE [SIZE [WORKERS]]")
	}
	runtime.GOMAXPROCS(argument(3, 1))
	fmt.Printf("%.3f\n", cases[os.Args[1]](argument(2, 0)))
}
