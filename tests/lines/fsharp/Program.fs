// A task, whose state machine F# names in its own way.
module Program

let digest count =
    task {
        do! System.Threading.Tasks.Task.Delay 1
        let mutable hash = 7UL
        let mutable i = 0
        while i < count do hash <- (hash <<< 5) ^^^ (hash >>> 3) ^^^ 11UL; i <- i + 1 // hot
        return hash
    }

System.Console.WriteLine((digest 200_000_000).Result)
