{-# LANGUAGE BangPatterns #-}
{-# OPTIONS_GHC -fno-full-laziness #-}

-- | Leaks and deadlocks that have a detector of their own, and healthy programs that resemble them.
--
-- > Diagnoses SCENARIO
--
-- Tests find the line at fault by its comment.
module Main (main) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.DeepSeq (force)
import Control.Exception
import Control.Monad
import qualified Data.ByteString as Bytes
import qualified Data.ByteString.Lazy as Lazy
import Data.IORef
import Data.List (foldl')
import qualified Data.Map.Strict as Map
import Foreign.StablePtr (newStablePtr)
import GHC.Conc (BlockReason (..), ThreadStatus (..), threadStatus)
import GHC.IO.FD (fdFD)
import GHC.IO.Handle.FD (handleToFd)
import System.Environment (getArgs)
import System.IO
import System.IO.Unsafe (unsafeInterleaveIO)
import System.Mem (performMajorGC)
import System.Posix.Types (Fd (..))
import System.Process (createPipe)
import System.Timeout (timeout)

data Metrics = Metrics {requestCount :: !Int, byteCount :: Int}

data Session = Session {sessionId :: !Int, expiry :: Int}

data Server = Server {jobs :: !(TQueue Int), sessions :: !(IORef (Map.Map Int Session))}

data Logs = Logs !(TVar [Int]) !(TVar [Int])

data Consumer = Await (Int -> Consumer) | Step Consumer

data Tree = Node !Int Tree Tree

itemCount :: Int
itemCount = 20000

hour :: Int
hour = 3600000000

-- | Keeps a value alive, and waits for the end of the input.
hold :: a -> IO ()
hold value = do
  _ <- newStablePtr $! value
  performMajorGC >> putStrLn "ready" >> hFlush stdout >> void getLine
{-# NOINLINE hold #-}

-- | Hides a value from the optimiser.
opaque :: a -> a
opaque value = value
{-# NOINLINE opaque #-}

waitUntil :: (ThreadStatus -> Bool) -> ThreadId -> IO ThreadId
waitUntil condition thread = do
  status <- threadStatus thread
  if condition status then return thread else yield >> waitUntil condition thread

-- | Forks a thread, and waits until it is blocked in Haskell code.
forkBlocked :: IO a -> IO ThreadId
forkBlocked = forkIO . void >=> waitUntil isBlocked

isBlocked :: ThreadStatus -> Bool
isBlocked (ThreadBlocked reason) = reason `notElem` [BlockedOnForeignCall, BlockedOnBlackHole]
isBlocked _ = False

printThread :: String -> ThreadId -> IO ThreadId
printThread name thread = thread <$ putStrLn (name ++ drop (length "ThreadId") (show thread))

printDescriptor :: Handle -> IO Fd
printDescriptor file = do
  descriptor <- fdFD <$> handleToFd file
  Fd descriptor <$ putStrLn ("descriptor " ++ show descriptor)

-- | One thread runs the first action with a lock, and another waits for the lock.
contend :: IO a -> IO b -> IO ()
contend first second = do
  lock <- newMVar ()
  owner <- forkBlocked (withMVar lock (const first)) >>= printThread "owner"
  waiter <- forkBlocked (withMVar lock (const second)) >>= printThread "waiter"
  hold (owner, waiter)
{-# NOINLINE contend #-}

-- | Two threads take two locks in opposite orders. The argument wraps the second acquisition.
invertLocks :: (IO () -> IO ()) -> IO ()
invertLocks wrap = do
  [left, right] <- mapM newMVar [1, 2 :: Int]
  gate <- newEmptyMVar
  owner <- forkBlocked (withMVar left $ \n -> takeMVar gate >> withMVar right (print . (+ n)))
  waiter <- forkBlocked (modifyMVar_ right $ \n -> n <$ wrap (withMVar left print))
  putMVar gate ()
  _ <- waitUntil isBlocked owner >>= printThread "owner"
  _ <- printThread "waiter" waiter
  hold (left, right, owner)
{-# NOINLINE invertLocks #-}

-- | Each of two threads waits for the other's message. The argument selects what stays reachable.
exchangeMessages :: (MVar () -> a) -> IO ()
exchangeMessages select = do
  [request, reply] <- replicateM 2 newEmptyMVar
  owner <- forkBlocked (takeMVar request >> putMVar reply ()) >>= printThread "owner"
  waiter <- forkBlocked (takeMVar reply >> putMVar request ()) >>= printThread "waiter"
  let !selected = select request
  hold (owner, waiter, selected)
{-# NOINLINE exchangeMessages #-}

fillQueue :: (Int -> STM ()) -> STM Int -> IO ()
fillQueue write receive = do
  gate <- newEmptyMVar
  _ <- forkBlocked (forever (takeMVar gate >> atomically receive >>= print))
  forM_ [1000 .. 999 + itemCount] (\item -> atomically (write $! item))
  hold (gate :: MVar ())
{-# INLINE fillQueue #-}

record :: IORef Metrics -> Int -> IO ()
record metrics size = modifyIORef' metrics (\old -> Metrics (requestCount old + 1) (byteCount old + size)) -- chain
{-# NOINLINE record #-}

consumer :: Consumer
consumer = from (0 :: Int) where from n = let next = from (n + 1) in Step (Await (\i -> if i < n then Step next else next))
{-# NOINLINE consumer #-}

drive :: Int -> Consumer -> IO ()
drive count (Await continue) = when (count > 0) (drive (count - 1) (continue maxBound))
drive count (Step next) = drive count next

tree :: Tree
tree = grow 1 where grow n = Node n (grow (2 * n)) (grow (2 * n + 1))
{-# NOINLINE tree #-}

sumLevels :: Int -> Tree -> Int
sumLevels depth (Node n left right) = if depth == 0 then n else sumLevels (depth - 1) left + sumLevels (depth - 1) right

table :: Map.Map Int Int
table = Map.fromList (zip [1 .. itemCount] [1 ..])
{-# NOINLINE table #-}

lazyTable :: Map.Map Int Int
lazyTable = sum <$> force (Map.fromList [(key, [key .. key + 9]) | key <- [1 .. 4000]])
{-# NOINLINE lazyTable #-}

defaults :: [Int]
defaults = opaque reverse [1, 2]
{-# NOINLINE defaults #-}

makeList :: IO [Int]
makeList = evaluate (force (opaque enumFromTo 1 itemCount))
{-# NOINLINE makeList #-}

makeSessions :: IO (Map.Map Int Session)
makeSessions = makeList >>= \keys -> evaluate (Map.fromList [(key, Session key (opaque key + 60)) | key <- keys])

runScenario :: String -> IO ()
-- Leaks
runScenario "tqueue" = newTQueueIO >>= \queue -> fillQueue (writeTQueue queue) (readTQueue queue)
runScenario "tbqueue" = newTBQueueIO 100000 >>= \queue -> fillQueue (writeTBQueue queue) (readTBQueue queue)
runScenario "field-queue" = do
  server <- Server <$> newTQueueIO <*> newIORef Map.empty
  makeList >>= mapM_ (atomically . writeTQueue (jobs server))
  hold server
runScenario "pipeline" = opaque drive itemCount consumer >> hold () >> opaque drive 1 consumer
runScenario "tree" = evaluate (opaque sumLevels 14 tree) >> hold () >> print (opaque sumLevels 1 tree)
runScenario "finished" = replicateM 500 (forkIO (return ()) >>= waitUntil (== ThreadFinished)) >>= hold
runScenario "weak" = do
  key <- newIORef ()
  forM_ [1 .. itemCount] (\i -> mkWeakIORef key (when (i < 0) (print i)))
  hold key
runScenario "dead-weak" = replicateM itemCount (newIORef () >>= (`mkWeakIORef` return ())) >>= \weaks -> performMajorGC >> yield >> hold weaks
runScenario "sleepers" = replicateM_ 500 (forkBlocked (threadDelay hour)) >> hold ()
runScenario "timers" = replicateM_ 5000 (registerDelay hour) >> hold ()
runScenario "registrations" = do
  (input, output) <- createPipe
  descriptor <- printDescriptor input
  replicateM_ 4000 (threadWaitReadSTM descriptor)
  hold (input, output)
runScenario "chain" = do
  metrics <- newIORef (Metrics 0 0)
  forM_ [1 .. itemCount] (\i -> let size = opaque i * 3 in opaque record metrics (size `mod` 7 + opaque size))
  hold metrics
runScenario "tvar-chain" = do
  total <- newTVarIO 0
  forM_ [1 .. itemCount] (\i -> atomically (modifyTVar total (+ i)))
  hold total
runScenario "single" = makeList >>= \items -> hold (Metrics 1 (length items)) -- single
runScenario "few" = replicateM 5 (makeList >>= evaluate . Metrics 1 . length) >>= hold
runScenario "handlers" = let loop i = (if i < itemCount then loop (i + 1) else hold ()) `finally` evaluate i in loop 0
runScenario "nested-threads" = loop (0 :: Int)
  where
    loop i = bracket (forkIO (return ()) >>= waitUntil (== ThreadFinished)) killThread $ \_ ->
      if i < 500 then loop (i + 1) else hold ()
runScenario "thread-updates" = do
  threads <- newTVarIO Map.empty
  replicateM_ 500 $ do
    thread <- forkIO (return ()) >>= waitUntil (== ThreadFinished)
    atomically (modifyTVar threads (Map.insert thread ()) >> modifyTVar threads (Map.delete thread))
  hold threads
runScenario "consumed-stream" = do
  let items = opaque enumFrom itemCount
  rest <- evaluate (drop itemCount items)
  _ <- evaluate (length (take 100 rest))
  newStablePtr rest >> hold items
runScenario "running-stream" = do
  pending <- unsafeInterleaveIO (hold () >> return [])
  items <- (++ pending) <$> makeList
  newStablePtr items >> print (opaque length items)
runScenario "lazy-bytes" = do
  let contents = Lazy.fromChunks (map (Bytes.replicate 32000) (opaque iterate (+ 1) 0))
  evaluate (Lazy.length (Lazy.take (32000 * 50) contents)) >> hold contents
-- Deadlocks
runScenario "write" = do
  (input, output) <- createPipe
  _ <- printDescriptor output
  contend (hPutStr output (replicate 200000 'x')) (hGetLine input)
runScenario "read" = do
  (input, output) <- createPipe
  _ <- printDescriptor input
  contend (hGetLine input) (hPutStrLn output "request")
runScenario "lock-order" = invertLocks id
runScenario "messages" = exchangeMessages (const ())
runScenario "reentry" = do
  lock <- newMVar "state"
  forkBlocked (withMVar lock (\old -> withMVar lock (putStrLn . (old ++)))) >>= printThread "owner" >>= hold . (,) lock
-- Healthy programs
runScenario "sessions" = (Server <$> newTQueueIO <*> (makeSessions >>= newIORef)) >>= hold
runScenario "locals" = do
  older <- makeSessions
  newer <- makeList >>= evaluate . Map.fromList . map (join (,))
  hold ()
  print (opaque Map.size older, opaque Map.size newer)
runScenario "table" = evaluate table >> hold () >> print (opaque Map.size table)
runScenario "logs" = (Logs <$> (makeList >>= newTVarIO) <*> newTVarIO []) >>= hold
runScenario "pending-insertion" = do
  entries <- makeList >>= evaluate . Map.fromList . map (join (,)) >>= newIORef
  key <- evaluate (opaque hour)
  modifyIORef entries (Map.insert key 0)
  hold entries
runScenario "lazy-table" = evaluate (opaque Map.size lazyTable) >> hold () >> print (opaque sum lazyTable)
runScenario "computation" = do
  _ <- replicateM 3 makeList >>= newStablePtr
  let items = opaque iterate (+ 1) itemCount
  _ <- evaluate (sum (take itemCount items))
  (input, output) <- createPipe
  _ <- forkBlocked (opaque hPutStr output (cycle "x") >> print (opaque take 1 items))
  hold input
runScenario "second-pass" = do
  (input, output) <- createPipe
  items <- makeList
  _ <- forkBlocked (opaque hPutStr output (cycle "x") >> print (opaque length items))
  hold input
runScenario "history" = makeList >>= evaluate . foldl' (flip (:)) defaults >>= hold
runScenario "handles" = replicateM 50 createPipe >>= hold
runScenario "contention" = contend (threadDelay hour) (return ())
runScenario "connection" = createPipe >>= \(input, output) -> newStablePtr output >> contend (hGetLine input) (hGetLine input)
runScenario "readers" = createPipe >>= \(input, output) -> replicateM_ 2 (forkBlocked (hGetLine input)) >> hold output
runScenario "timeout" = invertLocks (void . timeout hour)
runScenario "idle-exchange" = exchangeMessages id
runScenario "workers" = do
  channel <- newChan
  done <- newEmptyMVar
  workers <- replicateM 4 (forkBlocked (forever (readChan channel >>= putStrLn) `finally` putMVar done ()))
  supervisor <- forkBlocked (takeMVar done `finally` writeChan channel "stop")
  hold (channel, supervisor : workers)
runScenario name = fail ("unknown scenario: " ++ name)

main :: IO ()
main = getArgs >>= mapM_ runScenario
