-- | A program whose state grows by a known amount for each line of input. The line "steady" instead
-- replaces data with as much again.
module Main (main) where

import Control.Concurrent (MVar, forkIO, newEmptyMVar, readMVar, yield)
import Control.Concurrent.STM
import Control.Monad (forM, forM_, forever, replicateM_, void, when)
import Data.IORef (IORef, modifyIORef, modifyIORef', newIORef, readIORef)
import Data.IntSet (IntSet)
import qualified Data.IntSet as IntSet
import Data.Map.Strict (Map)
import qualified Data.Map.Strict as Map
import Foreign.StablePtr (newStablePtr)
import GHC.Conc (ThreadStatus (..), threadStatus)
import System.IO (BufferMode (..), hSetBuffering, stdout)
import System.IO.Unsafe (unsafePerformIO)

data Session = Session {token :: !Int, owner :: Maybe Int}

data Room = Room {name :: String, history :: IORef [Int]}

-- | The thunks in each field are smaller than the lists that they refer to.
data Traffic = Traffic {received :: Int, sent :: Int}

data App = App
  { catalog :: TVar (Map Int Session)
  , -- | Strict, so that the record and the workers refer to the same primitive variable.
    sessions :: !(TVar (Map Int Session))
  , rooms :: [Room]
  , events :: TQueue Int
  , total :: IORef Integer
  , traffic :: IORef Traffic
  , replies :: TChan Int
  , shutdown :: MVar ()
  }

seenKeys :: IORef IntSet
seenKeys = unsafePerformIO (newIORef IntSet.empty)
{-# NOINLINE seenKeys #-}

makeSessions :: Int -> Int -> Map Int Session
makeSessions first count =
  Map.fromDistinctAscList [(key, Session key (Just $! key)) | key <- [first .. first + count - 1]]

-- | Starts threads that run `action`, and waits until each is blocked.
forkThreads :: Int -> IO () -> IO ()
forkThreads count action = replicateM_ count (forkIO action >>= waitUntilBlocked)
  where
    waitUntilBlocked thread = do
      status <- threadStatus thread
      when (status == ThreadRunning) (yield >> waitUntilBlocked thread)

serveIdleClient :: MVar () -> IO ()
serveIdleClient done = readMVar done >> putStrLn "client"
{-# NOINLINE serveIdleClient #-}

awaitReply :: MVar () -> IO ()
awaitReply done = readMVar done >> putStrLn "reply"
{-# NOINLINE awaitReply #-}

-- | Keeps the variable and its current value on the stack.
runWorker :: MVar () -> TVar (Map Int Session) -> IO ()
runWorker done variable = do
  current <- readTVarIO variable
  readMVar done
  atomically (writeTVar variable current)
{-# NOINLINE runWorker #-}

recordTraffic :: App -> [Int] -> [Int] -> IO ()
recordTraffic app request reply =
  sum request `seq` sum reply `seq` modifyIORef' (traffic app) $ \(Traffic input output) ->
    Traffic (input + length request) (output + length reply)
{-# NOINLINE recordTraffic #-}

growState :: App -> Int -> IO ()
growState app step = do
  atomically $ modifyTVar' (sessions app) (Map.union (makeSessions (step * 10000) 10000))
  forkThreads 2 (runWorker (shutdown app) (sessions app))
  forM_ (rooms app) $ \room -> forM_ [1000 .. 1999] $ \number -> modifyIORef' (history room) ((:) $! number)
  forM_ [1000 .. 8999] $ \number -> atomically (writeTQueue (events app) $! number)
  forM_ [1000 .. 20999] $ \number -> modifyIORef (total app) (+ number)
  forM_ [1000 .. 1999] $ \number -> recordTraffic app [number .. number + 9] [number .. number + 7]
  forM_ [1000 .. 3999] $ \number -> atomically (writeTChan (replies app) $! number)
  modifyIORef' seenKeys (IntSet.union (IntSet.fromList [64 * (step * 4000 + key) | key <- [1 .. 4000]]))
  forkThreads 400 (awaitReply (shutdown app))

replaceCatalog :: App -> Int -> IO ()
replaceCatalog app step = atomically (writeTVar (catalog app) $! makeSessions (step * 20000) 20000)

-- | The two variables are on the stack only, and the smaller one grows.
serveInput :: App -> TVar (Map Int Session) -> TVar (Map Int Session) -> IO ()
serveInput app constant local = do
  steps <- newIORef 0
  forever $ do
    line <- getLine
    modifyIORef' steps (+ 1)
    step <- readIORef steps
    if line == "steady"
      then replaceCatalog app step
      else growState app step >> atomically (modifyTVar' local (Map.union (makeSessions (step * 3000) 3000)))
    readTVarIO constant >>= print . Map.size
{-# NOINLINE serveInput #-}

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  roomList <- forM [1 .. 10 :: Int] $ \number -> Room (show number) <$> newIORef []
  app <-
    App <$> newTVarIO Map.empty <*> newTVarIO Map.empty <*> pure roomList <*> newTQueueIO
      <*> newIORef 0 <*> newIORef (Traffic 0 0) <*> newTChanIO <*> newEmptyMVar
  void (newStablePtr app)
  replaceCatalog app 0
  forkThreads 300 (serveIdleClient (shutdown app))
  constant <- newTVarIO $! makeSessions 0 15000
  local <- newTVarIO Map.empty
  putStrLn "ready"
  serveInput app constant local
