' An async method, whose state machine Visual Basic names in its own way.
Module Program
    Async Function Digest(count As Integer) As Task(Of ULong)
        Await Task.Delay(1)
        Dim hash As ULong = 7
        For i = 1 To count : hash = (hash << 5) Xor (hash >> 3) Xor 11UL : Next ' // hot
        Return hash
    End Function

    Sub Main()
        Console.WriteLine(Digest(200_000_000).Result)
    End Sub
End Module
